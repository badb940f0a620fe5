-- The same as fql.drift, for two periods within one run. A column of a business table gives each row's period.
-- Grain: one row per output and feature, plus a row whose feature is (baseline).
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   rows: The name of the business table or view. It need not have the model's features.
--   key: The name of the column that holds the run's row_key. If the run was explained without a key, the column must
--       hold each row's position, starting from 0.
--   period: The name of the column that holds each row's period.
--   before: The value of that column in the first period.
--   after: The value of that column in the second period.
-- Columns:
--   output: The class or target.
--   feature: The name of the feature, or (baseline), which changes only in a retrain.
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
--   unseen_before: The share of the first period's rows in which the feature has a label that the model did not see.
--   unseen_after: The same share in the second period.
--   unseen_change: `unseen_after - unseen_before`.
--   model_id_before: The id of the model that explained the first period.
--   model_id: The id of the model that explained the second period.
--   spans_retrain: Whether those two differ.

create or replace macro fql.drift_within(run, rows, key, period, before, after) as table
    with fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_segments as materialized (
        select * from fql_private.segments(rows, key, period)
    ),

    fql_error as (
        -- Computed outside the guard, because DuckDB does not let a guard read a view that has its own guard.
        select fql_private.segments_error(key, 'fql_segments') as message
        from fql_private.table_columns('fql_no_rows', [coalesce(key, 'NULL'), coalesce(period, 'NULL')], null)
    ),

    fql_periods as (
        select
            s.row_key,
            fql_private.same_value(s.segment, after) as is_after
        from fql_segments as s
        where fql_private.same_value(s.segment, before) or fql_private.same_value(s.segment, after)
    ),

    fql_explained as (
        select
            l.* replace (hash(p.is_after) as part),
            null as segment,
            p.is_after
        from fql_private.run_rows(run) as l
        inner join fql_periods as p on fql_private.same_value(l.row_key, p.row_key)
    ),

    fql_again as (
        select l.* replace (hash(p.is_after) as part)
        from fql_private.run_rows(run) as l
        inner join fql_periods as p on fql_private.same_value(l.row_key, p.row_key)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    ),

    fql_origins as materialized (
        select * from fql_private.origins('fql_means', run, run)
    ),

    fql_two as materialized (
        select * from fql_private.periods('fql_means', 'fql_origins')
    ),

    fql_changes as materialized (
        select * from fql_private.period_changes('fql_means', 'fql_two')
    )

    select * exclude (fql_is_one_sided, step, period_before, period) from fql_changes as c
    where c.step > 1
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins'),
        (select f.message from fql_error as f),
        case
            when fql_private.is_positional('fql_means', 'fql_origins')
                then fql_private.position_error(run, key, 'fql_segments')
        end,
        case
            when fql_private.same_value(before, after) then concat('before and after are the same period, ', before, '.')
        end,
        fql_private.keys_error('fql_means', 'fql_again', run, run),
        fql_private.periods_error('fql_changes', 'fql_two', concat(period, ' ', before), concat(period, ' ', after))
    ));
