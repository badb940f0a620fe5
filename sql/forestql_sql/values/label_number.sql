-- What a label reads as, so that 1, 1.0 and true are one label. NULL if nothing.

create or replace macro fql_private.label_number(written) as
coalesce(try_cast(written as double), try_cast(written::varchar as boolean)::double);
