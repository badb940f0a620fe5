-- A double as SQL that gives exactly that double. Without an exponent, a fraction would be read as a DECIMAL.

create or replace macro fql_private.number_literal(number) as
case
    when not isfinite(number) then '''' || number || '''::double'
    when number = floor(number) and abs(number) < 1e15 then number::bigint::varchar
    when number::varchar like '%e%' then number::varchar
    else number::varchar || 'e0'
end;
