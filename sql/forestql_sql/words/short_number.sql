-- A number as a person would write it: whole if it is large, and otherwise with a few significant digits. Thousands are
-- separated from 10,000 up, so that a year stays as it is.

create or replace macro fql_private.short_number(number, digits) as
case
    when not abs(number) < 1e15 or abs(number) < 1e-4 and number <> 0 then format('{:.2g}', number)
    when abs(number) >= 9999.5 then format('{:,}', round(number)::bigint)
    when abs(number) >= 10 ** (digits - 1) or number = trunc(number) then round(number)::bigint::varchar
    when fql_private.significant(number, digits) = round(number) then round(number)::bigint::varchar
    -- The text of a double is several times as quick to write as a format.
    else fql_private.significant(number, digits)::varchar
end;
