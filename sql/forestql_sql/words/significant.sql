-- A number other than zero, rounded to this many significant digits.

create or replace macro fql_private.significant(number, digits) as
round(number, digits - 1 - floor(log10(abs(number)))::integer);
