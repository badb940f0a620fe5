-- A number as text, in the unit or the format of fql.annotations, with the usual three significant digits.

create or replace macro fql_private.with_unit(number, unit, pattern) as
fql_private.in_unit(number, unit, pattern, 3);
