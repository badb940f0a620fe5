-- What each feature does to the score over a whole table, by the path method.
-- Grain: one row for each output and feature.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
-- Columns:
--   output: The class or target.
--   feature: The column.
--   mean: Its mean contribution. Pushes up and down cancel here.
--   mean_abs: Its mean contribution without the sign: how much it matters.
--   n_rows: Number of rows.

create or replace macro fql.average_contributions(model, rows) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', null::varchar)
    ),

    fql_lines as (
        select
            *,
            0 as segment
        from fql_private.contributions(model, 'fql_cells')
    ),

    fql_totals as (
        select * from fql_private.totals('fql_lines')
    )

    select * exclude (segment) from fql_private.averages(model, 'fql_totals')
    union all by name
    select * from fql_private.cells_guard(model, null::varchar, 'fql_cells');
