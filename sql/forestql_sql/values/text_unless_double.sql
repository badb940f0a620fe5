-- A value of any type as text, or NULL for a double.

create or replace macro fql_private.text_unless_double(given) as
case when typeof(given) <> 'DOUBLE' then given::varchar end;
