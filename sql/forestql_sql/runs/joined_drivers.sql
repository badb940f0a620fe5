-- fql.drivers, with the segments in a business table.
-- Grain: that of fql.drivers.

create or replace macro fql_private.joined_drivers(run, rows, key, segment) as table
    with fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_segments as materialized (
        select * from fql_private.segments(rows, key, segment)
    ),

    fql_error as (
        -- Computed outside the guard, because DuckDB does not let a guard read a view that has its own guard.
        select fql_private.segments_error(key, 'fql_segments') as message
        from fql_private.table_columns('fql_no_rows', [key, segment], null)
    ),

    fql_explained as (
        select
            l.* replace (false as is_missing, false as is_unseen),  -- Not needed, so the values are not read.
            s.segment,
            false as is_after
        from fql_private.run_rows(run) as l
        inner join fql_segments as s on fql_private.same_value(l.row_key, s.row_key)
    ),

    fql_again as (
        select * from fql_private.run_rows(run)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    ),

    fql_origins as materialized (
        select * from fql_private.origins('fql_means', run, run)
    )

    select * from fql_private.segment_means('fql_means')
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins'),
        (select f.message from fql_error as f),
        case
            when fql_private.is_positional('fql_means', 'fql_origins')
                then fql_private.position_error(run, key, 'fql_segments')
        end,
        case
            when not exists (select 1 from fql_means)
                then concat('No value of the column ''', key, ''' is a row_key of ''', run, '''.')
        end,
        fql_private.keys_error('fql_means', 'fql_again', run, run)
    ));
