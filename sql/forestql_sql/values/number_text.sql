-- A feature's number as a person reads it. Where the feature counts time, this is the date or the timestamp in UTC,
-- whatever the session's time zone; otherwise it is the number itself. Give it fql.features' value_type and time_unit.

create or replace macro fql_private.number_text(number, value_type, time_unit) as
coalesce(
    regexp_replace(fql_private.number_time(number, value_type, time_unit)::varchar, ' 00:00:00$', ''),
    regexp_replace(number::double::varchar, '\.0$', '')
);
