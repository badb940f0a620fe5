-- A feature's number as readable text. If the feature counts time, this is the date or timestamp in UTC, whatever the
-- session's time zone. Pass the value_type and time_unit from fql.features.

create or replace macro fql_private.number_text(number, value_type, time_unit) as
coalesce(
    regexp_replace(fql_private.number_time(number, value_type, time_unit)::varchar, ' 00:00:00$', ''),
    regexp_replace(number::double::varchar, '\.0$', '')
);
