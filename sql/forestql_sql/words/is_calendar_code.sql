-- Whether a number reads as a month or a day, such as 202304 or 20230415. Those take no thousands separators.

create or replace macro fql_private.is_calendar_code(number) as
regexp_full_match(number::double::varchar, '(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?[.]0');
