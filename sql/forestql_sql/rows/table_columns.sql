-- A check of an empty table's columns. Unless their names, as fql_private.same_name gives them, include each of `wanted`
-- exactly once, the query fails when it is bound. Names are a constant by then only as part of a type, so they are read
-- from the type of a whole row.
-- Grain: one row.

create or replace macro fql_private.table_columns(no_rows, wanted, key) as table
    select
        fql_private.require(list_transform(
            [fql_private.field_names("fql row")], lambda present: fql_private.names_error(present, wanted, key)
        )[1]) as fql_is_complete
    from (select 1) as one_row  -- noqa: ST11
    left join (select columns(*) is null as " \0" from query_table(no_rows)) as "fql row" on true;  -- noqa: ST05, RF05
