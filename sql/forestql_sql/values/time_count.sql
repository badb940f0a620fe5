-- Microseconds since 1970 as the number that a model with this time_unit was fitted on.

create or replace macro fql_private.time_count(microseconds, time_unit) as
case time_unit
    when 's' then microseconds::double / 1000000
    when 'ms' then microseconds::double / 1000
    when 'us' then microseconds::double
    when 'ns' then microseconds::double * 1000
end;
