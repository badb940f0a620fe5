-- The periods of one or two runs in order, with what produced each. `means` names their fql_private.run_means, and
-- `origins` their fql_private.origins. A run with no periods counts as one.
-- Grain: one row per run and period.

create or replace macro fql_private.periods(means, origins) as table
    with fql_sizes as (
        select
            m.part,
            first(m.is_after) as is_after,
            first(m.period) as period,
            max(m.n_rows) as n_rows
        from query_table(means) as m
        group by m.part
    ),

    fql_producers as (
        select
            o.part,
            first(o.origin) as origin
        from query_table(origins) as o
        group by o.part
    )

    select
        s.*,
        unnest(p.origin),  -- noqa: AL03
        (row_number() over (
            order by s.is_after asc, fql_private.period_order(s.period) asc, s.period asc nulls first
        ))::integer as step
    from fql_sizes as s
    inner join fql_producers as p on s.part = p.part;
