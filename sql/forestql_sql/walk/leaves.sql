-- The leaf that each row reaches in each tree. Join it to fql.paths to see what the leaf asks of a row.
-- Grain: one row for each row and tree.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
-- Columns:
--   row_key: The row's key, in its own type.
--   tree: The tree's number.
--   leaf: The leaf's node number.

create or replace macro fql.leaves(model, rows, key) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', key)
    )

    select
        c.row_key,
        n.tree,
        n.node as leaf
    from fql_private.reached_leaves(model, 'fql_cells') as l
    inner join fql.nodes as n on n.model = model and l.node_id = n.node_id
    inner join fql_cells as c on l.first_cell = c.cell_id
    union all by name
    select null::integer as tree from fql_private.cells_guard(model, key, 'fql_cells');
