-- A table's name as it is matched: in lower case, with no quotes, and without this store's catalog or main schema.

create or replace macro fql_private.bare_name(written) as
regexp_replace(
    lower(replace(written, '"', '')), '^(' || regexp_escape(lower(current_database())) || '\.)?(main\.)?', ''
);
