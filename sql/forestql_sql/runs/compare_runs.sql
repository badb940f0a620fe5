-- Why the mean score of the same rows differs between two models. This is fql.compare_rows, averaged over the rows.
-- Grain: one row per period, output and feature of either model, plus a row whose feature is (baseline).
-- Parameters:
--   before: The name of the first model's explain result: a table, a view, a CTE or a Parquet path.
--   after: The name of the second model's result. It must cover the same rows, with the same method and scale.
-- Columns:
--   output: The class or target.
--   feature: The name of the feature, or (baseline).
--   mean_before: The feature's mean contribution in the first model.
--   mean_after: The feature's mean contribution in the second model.
--   change: `mean_after - mean_before`. The changes add up to the change in the mean score.
--   mean_abs_change: The mean absolute change per row. It shows how differently the two models use the feature.
--   n_rows: The number of rows.
--   period: The rows' period. NULL if the runs have none.

create or replace macro fql.compare_runs(before, after) as table
    select
        first(c.output) as output,
        first(c.feature) as feature,
        avg(c.contribution_before) as mean_before,
        avg(c.contribution_after) as mean_after,
        avg(c.change) as change,
        avg(abs(c.change)) as mean_abs_change,
        count(*) as n_rows,
        first(c.period) as period
    from fql.compare_rows(before, after) as c
    group by hash(c.output, c.feature, c.period)  -- One 64-bit key is quicker than the columns.
    union all by name
    select * from fql_private.guard(null);
