-- The model's predictions for a table or view.
-- Grain: one row for each row and output.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   score: The total on the scale on which the trees add up.
--   prediction: The probability of the class, or the predicted target.

create or replace macro fql.predict(model, rows, key) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', key)
    )

    select
        p.row_key,
        p.output,
        p.score,
        p.prediction
    from fql_private.predictions(model, 'fql_cells') as p
    union all by name
    select * from fql_private.cells_guard(model, key, 'fql_cells');
