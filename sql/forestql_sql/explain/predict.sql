-- The model's predictions for a table or view.
-- Grain: one row per input row and output.
-- Streams: A filter on row_key, or on a kept column, is applied before the trees are walked.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
--   keep: A list of columns of the rows to copy into the result.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   score: The total on the scale on which the trees add up.
--   prediction: The probability of the class, or the predicted target.
--   model: The model's name.
--   model_id: The model's id in fql.models, which changes when the model is replaced.
--   scale: What the score measures, as in fql.models.

create or replace macro fql.predict(model, rows, key, keep := null) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_encoded as materialized (
        select * from fql_private.encoded(model, 'fql_rows', 'fql_no_rows', key, keep, fql_private.keep_error(
            keep, ['row_key', 'output', 'score', 'prediction', 'model', 'model_id', 'scale']
        ))
    )

    select * from query(fql_private.call(model, 'scores', ['fql_encoded'], keep));
