-- fql.drift for two periods of one run, which a column of a business table tells apart.
-- Grain: one row for each output and feature, and one more whose feature is (baseline).
-- Parameters:
--   run: The name of a stored explain result, or of a view over one or over fql.explain.
--   rows: The name of the business table or view. It need not have the model's features.
--   key: The name of its column that holds the run's row_key. If the run was explained with no key, this must be
--       the row's position from 0.
--   period: The name of its column that holds each row's period.
--   before: That column's value in the first period.
--   after: Its value in the second.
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

create or replace macro fql.drift_within(run, rows, key, period, before, after) as table
    with fql_segments as materialized (
        select * from fql_private.segments(rows, key, period)
    ),

    fql_error as (
        -- Apart from the guard, which DuckDB would not let read a view that has a guard of its own.
        select fql_private.segments_error(rows, key, period, 'fql_segments') as message
    ),

    fql_periods as (
        select
            s.row_key,
            fql_private.same_value(s.segment, after) as is_after
        from fql_segments as s
        where fql_private.same_value(s.segment, before) or fql_private.same_value(s.segment, after)
    ),

    fql_lines as materialized (
        select
            l.* exclude (value, value_text),
            p.is_after
        from fql_private.run_rows(run) as l
        inner join fql_periods as p on fql_private.same_value(l.row_key, p.row_key)
    ),

    fql_means as materialized (
        select * from fql_private.period_means('fql_lines')
    )

    select * from fql_private.period_changes('fql_means')
    union all by name
    select * from fql_private.runs_guard(run, run, 1, coalesce(
        (select f.message from fql_error as f),
        case
            when fql_private.same_value(before, after) then concat('before and after are the same period, ', before, '.')
        end,
        fql_private.keys_error('fql_lines', run, run, true),
        fql_private.periods_error('fql_means', concat(period, ' ', before), concat(period, ' ', after))
    ), if_positional := coalesce(
        (select f.message from fql_error as f), fql_private.position_error(run, key, 'fql_segments')
    ));
