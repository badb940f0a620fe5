-- The number of microseconds in a feature's time_unit.

create or replace macro fql_private.microseconds(time_unit) as
case time_unit when 's' then 1e6 when 'ms' then 1e3 when 'us' then 1e0 when 'ns' then 1e-3 end;
