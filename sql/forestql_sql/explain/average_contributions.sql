-- What each feature does to the score over a whole table.
-- Grain: one row per output and feature.
-- Streams: The rows need not fit in memory.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   method: path or shap, as in fql.explain.
--   scale: score or prediction, as in fql.explain.
-- Columns:
--   output: The class or target.
--   feature: The column.
--   mean: Its mean contribution. Pushes up and down cancel here.
--   mean_abs: Its mean contribution without the sign: how much it matters.
--   n_rows: Number of rows.

create or replace macro fql.average_contributions(model, rows, method := 'path', scale := 'score') as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_explained as (
        select
            0 as segment,
            o.position as output_position,
            f.position as feature_position,
            e.contribution
        from fql.explain(model, 'fql_rows', null, method := method, scale := scale) as e
        inner join fql.outputs as o on o.model = model and e.output = o.output
        inner join fql.features as f on f.model = model and e.feature = f.feature
    ),

    fql_totals as (
        select * from fql_private.totals('fql_explained')
    )

    select * exclude (segment) from fql_private.averages(model, 'fql_totals');
