-- A label as a number, so that 1, 1.0 and true are the same label. NULL if it is neither a number nor a boolean.

create or replace macro fql_private.label_number(written) as
coalesce(try_cast(written as double), try_cast(written::varchar as boolean)::double);
