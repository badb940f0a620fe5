-- The columns of any table, even an empty one, as they are written and with their types.
-- Grain: one row per column.

create or replace macro fql_private.column_types(rows) as table
    select
        unnest(listed.names) as written,
        fql_private.same_name(written) as name,
        unnest(listed.types) as type
    from (
        select
            [unpack(alias(columns(no_rows.*)))] as names,
            [unpack(typeof(columns(no_rows.*)))] as types
        from (select 1) as one_row  -- noqa: ST11
        left join (select * from query_table(rows) limit 0) as no_rows on true  -- noqa: AM09
    ) as listed;
