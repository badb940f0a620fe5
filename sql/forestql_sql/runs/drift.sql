-- Which features moved the mean score between two runs of one model. To compare two periods within one run, see
-- fql.drift_within.
-- Grain: one row per output and feature, plus a row whose feature is (baseline).
-- Parameters:
--   before: The name of the first period's stored explain result, or of a view over one or over fql.explain.
--   after: The name of the second period's result or view.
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
    with fql_explained as materialized (
        select
            * exclude (value, value_text),
            false as is_after
        from fql_private.run_rows(before)
        union all
        select
            * exclude (value, value_text),
            true as is_after
        from fql_private.run_rows(after)
    ),

    fql_means as materialized (
        select * from fql_private.period_means('fql_explained')
    )

    select * from fql_private.period_changes('fql_means')
    union all by name
    select * from fql_private.runs_guard(before, after, 1, coalesce(
        fql_private.keys_error('fql_explained', before, after, true),
        fql_private.periods_error('fql_means', '''' || before || '''', '''' || after || '''')
    ));
