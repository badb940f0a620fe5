-- A feature's number, rounded for reading. A time is rounded to the second. Any other number keeps the seven
-- significant digits of a float32, or one decimal if that is more precise.

create or replace macro fql_private.rounded_number(number, value_type, time_unit) as
case
    when value_type in ('timestamp', 'timestamptz') and time_unit is not null
        then
            round(number / round(1e6 / fql_private.microseconds(time_unit)))
            * round(1e6 / fql_private.microseconds(time_unit))
    when abs(number) >= 1e6 then round(number, 1)
    else format('{:.7g}', number)::double
end;
