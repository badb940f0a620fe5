-- Any table as lists, so that later steps can find its columns by name. Rows are keyed by the column `key`,
-- or by their position if there is none of that name.
-- Grain: one row for each row.

create or replace macro fql_private.source(rows, key) as table
    select
        listed.row_key,
        listed.row_id,
        listed.numbers,
        listed.texts
    from (
        select
            columns(lambda name: fql_private.same_name(name) in (fql_private.same_name(key), '(row)')),
            numbered."(row)" as row_id,
            [unpack(try_cast(columns(*) as double))] as numbers,
            -- Writing doubles out as text is slow, and only their numbers are ever needed.
            [unpack(case when typeof(columns(*)) <> 'DOUBLE' then columns(*)::varchar end)] as texts
        from (
            select
                *,
                row_number() over () - 1 as "(row)"  -- noqa: RF05
            from query_table(rows)
        ) as numbered
    ) as listed (row_key);
