-- A value of any type as a double, or NULL if it is no number. A cast would take a BIT for a double's own bits.

create or replace macro fql_private.as_number(value) as
case when typeof(value) = 'BIT' then try_cast(value::varchar as double) else try_cast(value as double) end;
