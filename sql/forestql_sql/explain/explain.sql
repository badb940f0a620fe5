-- Why each row got its score, by the path method: each split on a row's way down a tree moves the expected
-- score, and the move is credited to the split's feature. A row's contributions add up to its score.
-- Grain: one row for each row, output and feature, and one more whose feature is (baseline).
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   feature: The column, or (baseline) for the score before any split.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   value_text: The feature's label, or its date. NULL if it is missing or any other number.
--   contribution: How far the feature moved the score.

create or replace macro fql.explain(model, rows, key) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', key)
    )

    select
        c.row_key,
        c.output,
        c.feature,
        c.value,
        c.value_text,
        c.contribution
    from fql_private.contributions(model, 'fql_cells') as c
    union all by name
    select
        c.row_key,
        o.output,
        '(baseline)' as feature,
        o.baseline as contribution
    from fql_cells as c
    inner join fql.outputs as o on o.model = model
    where c.position = 0
    union all by name
    select * from fql_private.cells_guard(model, key, 'fql_cells');
