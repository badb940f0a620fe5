-- A feature's number without the digits that nobody reads: a time to the second, and any other number to the seven
-- significant digits of a float32, or to one decimal if that keeps more.

create or replace macro fql_private.rounded_number(number, value_type, time_unit) as
case
    when value_type in ('timestamp', 'timestamptz') and time_unit is not null
        then
            round(number / round(1e6 / fql_private.microseconds(time_unit)))
            * round(1e6 / fql_private.microseconds(time_unit))
    when abs(number) >= 1e6 then round(number, 1)
    else format('{:.7g}', number)::double
end;
