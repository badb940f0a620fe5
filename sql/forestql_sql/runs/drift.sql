-- Which features moved the mean score between two runs of one model. To compare two periods within one run, see
-- fql.drift_within.
-- Grain: one row per output and feature, plus a row whose feature is (baseline).
-- Parameters:
--   before: The name of the first period's explain result: a table, a view, a CTE or a Parquet path.
--   after: The name of the second period's result.
-- Columns:
--   output: The class or target.
--   feature: The name of the feature, or (baseline), whose contribution does not change.
--   mean_before: The feature's mean contribution in the first period. These means add up to that period's mean score.
--   mean_after: The feature's mean contribution in the second period.
--   change: `mean_after - mean_before`. The changes add up to the change in the mean score.
--   standard_error: The standard error of the change, assuming that rows are independent.
--   missing_before: The share of the first period's rows in which the feature is missing.
--   missing_after: The share of the second period's rows in which the feature is missing.
--   missing_change: `missing_after - missing_before`. A large change suggests a problem in the data feed rather than a
--       real change.
--   n_before: The number of rows in the first period.
--   n_after: The number of rows in the second period.

create or replace macro fql.drift(before, after) as table
    with fql_explained as (
        select
            *,
            null as segment
        from fql_private.two_runs(before, after)
    ),

    fql_again as (
        select * from fql_private.two_runs(before, after)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    )

    select * from fql_private.period_changes('fql_means')
    union all by name
    select * from fql_private.runs_guard('fql_means', before, after, false, coalesce(
        fql_private.keys_error('fql_means', 'fql_again', before, after),
        fql_private.periods_error('fql_means', '''' || before || '''', '''' || after || '''')
    ));
