-- What drives the score in each segment of a business table. Only rows that are in both the run and the table are used.
-- A segment's differences add up to its mean score minus the mean score of all those rows.
-- Grain: one row per segment, output and feature.
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   rows: The name of the business table or view. It need not have the model's features.
--   key: The name of the column that holds the run's row_key. If the run was explained without a key, the column must
--       hold each row's position, starting from 0.
--   segment: The name of the column to group by.
-- Columns:
--   segment: The segment's value, in its column's own type. NULL is a segment too.
--   output: The class or target.
--   feature: The name of the feature.
--   n_rows: The number of rows in the segment.
--   mean: The feature's mean contribution in the segment. Positive and negative contributions cancel.
--   mean_abs: The feature's mean absolute contribution in the segment, which shows how much it matters there.
--   difference: The mean in this segment minus the feature's mean over all segments.
--   standard_error: The standard error of the mean. NULL for a segment with one row.

create or replace macro fql.drivers(run, rows, key, segment) as table
    with fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_segments as materialized (
        select * from fql_private.segments(rows, key, segment)
    ),

    fql_error as (
        -- Computed outside the guard, because DuckDB does not let a guard read a view that has its own guard.
        select fql_private.segments_error(key, 'fql_segments') as message
        from fql_private.table_columns('fql_no_rows', [coalesce(key, 'NULL'), coalesce(segment, 'NULL')], null)
    ),

    fql_explained as (
        select
            l.* replace (false as is_missing),  -- Not needed, so the values are not read.
            s.segment,
            false as is_after
        from fql_private.run_rows(run) as l
        inner join fql_segments as s on fql_private.same_value(l.row_key, s.row_key)
    ),

    fql_again as (
        select
            *,
            false as is_after
        from fql_private.run_rows(run)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    )

    select
        m.segment,
        m.output,
        m.feature,
        m.n_rows,
        m.mean,
        m.mean_abs,
        m.mean - sum(m.mean * m.n_rows) over overall / sum(m.n_rows) over overall as difference,
        sqrt(m.variance / m.n_rows) as standard_error
    from fql_means as m
    where m.feature <> '(baseline)'
    window overall as (partition by m.output, m.feature)
    union all by name
    select * from fql_private.runs_guard('fql_means', run, run, false, coalesce(
        (select f.message from fql_error as f),
        case
            when not exists (select 1 from fql_means)
                then concat('No value of the column ''', key, ''' is a row_key of ''', run, '''.')
        end,
        fql_private.keys_error('fql_means', 'fql_again', run, run)
    ), if_positional := coalesce(
        (select f.message from fql_error as f), fql_private.position_error(run, key, 'fql_segments')
    ));
