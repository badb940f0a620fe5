-- Why the mean score of the same rows differs between two models: fql.compare_rows, averaged.
-- Grain: one row for each output and feature of either model, and one more whose feature is (baseline).
-- Parameters:
--   before: The name of the first model's stored explain result, or of a view over one or over fql.explain.
--   after: The same for the second model, on the same rows, by the same method and on the same scale.
-- Columns:
--   output: The class or target.
--   feature: The column, or (baseline).
--   mean_before: Its mean contribution in the first model.
--   mean_after: The same in the second.
--   change: The second less the first. These add up to the change in the mean score.
--   mean_abs_change: The mean change in a row without the sign: how differently the models use the feature.
--   n_rows: Number of rows.

create or replace macro fql.compare_runs(before, after) as table
    select
        c.output,
        c.feature,
        avg(c.contribution_before) as mean_before,
        avg(c.contribution_after) as mean_after,
        avg(c.change) as change,
        avg(abs(c.change)) as mean_abs_change,
        count(*) as n_rows
    from fql.compare_rows(before, after) as c
    group by all
    union all by name
    select * from fql_private.guard(null);
