-- Why each row got its score. A row's contributions add up to its score. By the path method, each split on the row's way
-- down a tree moves the expected score, and the move is credited to the split's feature. SHAP gives exact Shapley values.
-- Grain: one row per input row, output and feature, and one more whose feature is (baseline).
-- Streams: A filter on row_key, or on a kept column, is applied before the trees are walked.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
--   method: path, or shap for exact Shapley values against the training data.
--   scale: score, or prediction for contributions that are stretched to add up to the prediction.
--   keep: A list of columns of the rows to copy into the result.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   feature: The column, or (baseline) for the score before any split.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   value_text: The feature's label, or its date. NULL if it is missing or any other number.
--   contribution: How far the feature moved the score.
--   is_unseen: Whether the value is a label that the model did not see in training.
--   model: The model's name.
--   model_id: The model's id in fql.models, which changes when the model is replaced.
--   method: How the contributions were computed: path, shap or interventional_shap.
--   scale: What they measure: the model's scale, rescaled_probability or rescaled_target.

create or replace macro fql.explain(model, rows, key, method := 'path', scale := 'score', keep := null) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_encoded as materialized (
        select * from fql_private.encoded(model, 'fql_rows', 'fql_no_rows', key, keep, coalesce(
            fql_private.choice_error('method', method, ['path', 'shap']),
            fql_private.choice_error('scale', scale, ['score', 'prediction']),
            fql_private.keep_error(keep, [
                'row_key', 'output', 'feature', 'value', 'value_text', 'contribution', 'is_unseen',
                'model', 'model_id', 'method', 'scale'
            ])
        ))
    ),

    fql_sums as (
        select * from query(fql_private.call(model, case when method = 'shap' then 'shap' else 'path' end, ['fql_encoded']))
    )

    select * exclude (fql_spelling, fql_output)
    from query(fql_private.call(
        model,
        case when scale = 'prediction' then 'on_prediction_scale' else 'on_score_scale' end,
        ['fql_sums', method],
        keep
    ));
