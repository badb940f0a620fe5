-- The mean score moved between two runs of one model: which features did it? For two periods of one run, see
-- fql.drift_within.
-- Grain: one row for each output and feature, and one more whose feature is (baseline).
-- Parameters:
--   before: The name of the first period's stored explain result, or of a view over one or over fql.explain.
--   after: The same for the second period.
-- Columns:
--   output: The class or target.
--   feature: The column, or (baseline), which does not change.
--   mean_before: Its mean contribution in the first period. These add up to that period's mean score.
--   mean_after: The same in the second period.
--   change: mean_after less mean_before. These add up to the change in the mean score.
--   standard_error: The standard error of change, if rows are independent.
--   missing_before: The share of the first period's rows with a gap in the column.
--   missing_after: The same in the second period.
--   missing_change: missing_after less missing_before. A large one points to the data feed, not to the world.
--   n_before: Number of rows in the first period.
--   n_after: Number of rows in the second.

create or replace macro fql.drift(before, after) as table
    with fql_lines as materialized (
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
        select * from fql_private.period_means('fql_lines')
    )

    select * from fql_private.period_changes('fql_means')
    union all by name
    select * from fql_private.runs_guard(before, after, 1, coalesce(
        fql_private.keys_error('fql_lines', before, after, true),
        fql_private.periods_error('fql_means', '''' || before || '''', '''' || after || '''')
    ));
