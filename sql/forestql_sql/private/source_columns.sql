-- The columns of any table, even an empty one.
-- Grain: one row for each column.

create or replace macro fql_private.source_columns(rows) as table
select
    fql_private.same_name(unnest(listed.names)) as name,
    unnest(listed.is_text) as is_text,
    generate_subscripts(listed.names, 1) as place
from (
    select
        [unpack(alias(columns(*)))] as names,
        [unpack(typeof(columns(*)) = 'VARCHAR' or typeof(columns(*)) ^@ 'ENUM')] as is_text
    from (select first(columns(*)) from query_table(rows) where false) as no_rows
) as listed;
