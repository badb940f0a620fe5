-- The error message if the rows of a run do not go together, and otherwise NULL. fql.reasons checks each key on its own,
-- since it cannot tell whether its caller wants one key or all.

create or replace macro fql_private.whole_run_error(run_name) as (
    with fql_record as (
        select fql_private.run_record(run_name) as stored
    ),

    fql_said as (
        select
            l.part,
            first(l.origin) as origin
        from fql_private.run_rows(run_name) as l
        group by l.part, l.origin_hash
    ),

    fql_origins as materialized (
        select
            false as is_after,
            s.part,
            run_name as run,
            fql_private.known_origin(s.origin, r.stored) as origin
        from fql_said as s
        cross join fql_record as r
    )

    select fql_private.origins_error('fql_origins')
);
