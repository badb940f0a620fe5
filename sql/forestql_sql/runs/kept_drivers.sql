-- fql.drivers, with the segments in a column of the run.
-- Grain: that of fql.drivers.

create or replace macro fql_private.kept_drivers(run, segment_name) as table
    with fql_no_rows as (
        select * from query_table(run) limit 0  -- noqa: AM09
    ),

    fql_has_column as materialized (
        select * from fql_private.table_columns('fql_no_rows', [segment_name], null)
    ),

    fql_with_segment as (
        select * from query(format(
            'select *, {} as "fql segment" from query_table({})',
            fql_private.column_named(segment_name), fql_private.quoted_list([run])
        ))
    ),

    fql_explained as (
        select
            l.* replace (false as is_missing, false as is_unseen),  -- Not needed, so the values are not read.
            l.kept_segment as segment,
            false as is_after
        from fql_has_column  -- noqa: ST11
        cross join fql_private.run_rows(run, source := 'fql_with_segment') as l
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
        fql_private.origins_error('fql_origins'), fql_private.keys_error('fql_means', 'fql_again', run, run)
    ));
