-- The columns of any table, even an empty one.
-- Grain: one row for each column.

create or replace macro fql_private.source_columns(rows) as table
    select
        fql_private.same_name(unnest(listed.names)) as name,
        unnest(listed.types) as type,
        generate_subscripts(listed.names, 1) as place
    from (
        select
            [unpack(alias(columns(no_rows.*)))] as names,
            [unpack(typeof(columns(no_rows.*)))] as types
        from (select 1) as one_row  -- noqa: ST11
        left join (select * from query_table(rows) limit 0) as no_rows on true  -- noqa: AM09
    ) as listed;
