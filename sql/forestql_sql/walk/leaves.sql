-- The leaf that each row reaches in each tree. Join it to fql.paths to see what the leaf asks of a row.
-- Grain: one row per input row and tree.
-- Streams: A filter on row_key, or on a kept column, is applied before the trees are walked.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
--   keep: A list of columns of the rows to copy into the result.
-- Columns:
--   row_key: The row's key, in its own type.
--   tree: The tree's number.
--   leaf: The leaf's node number.

create or replace macro fql.leaves(model, rows, key, keep := null) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    -- DISTINCT drops no row. It makes DuckDB check every row that it reads before a limit can end the query.
    fql_encoded as materialized (
        select distinct * from fql_private.encoded(
            model, 'fql_rows', 'fql_no_rows', key, keep, fql_private.keep_error(keep, ['row_key', 'tree', 'leaf'])
        )
    )

    select
        found.row_key,
        found.fql_tree as tree,
        found.fql_leaf as leaf,
        found.* exclude (row_key, fql_spelling, fql_tree, fql_leaf)
    from (
        select columns(lambda name: fql_private.is_carried(name) or name in ('fql_tree', 'fql_leaf'))
        from query(fql_private.call(model, 'leaves', ['fql_encoded']))
    ) as found;
