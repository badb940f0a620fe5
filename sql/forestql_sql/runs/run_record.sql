-- The row of fql.runs for a stored explain result, as a struct, or NULL for any other table.

create or replace macro fql_private.run_record(run_name) as (
    select first(stored)
    from fql.runs as stored
    -- A table that the user has since made under the same name has no such comment.
    inner join duckdb_tables() as t
        on lower(stored.table_name) = lower(t.table_name) and starts_with(t.comment, 'Stored by forestql')
    where
        t.database_name = current_database() and t.schema_name = 'main' and stored.kind = 'explain'
        and fql_private.bare_name(stored.table_name) = fql_private.bare_name(run_name)
);
