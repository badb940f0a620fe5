-- The number to name for each of fql_private.main_steps that is a cutoff. It starts from the threshold with the most
-- gain between the step's two points. Whole numbers and times are named by the nearest value in the rows. Any other
-- threshold is rounded as far as it can be while at most one row in 200 changes sides.
-- Grain: one row per output and feature. `side` is the one with fewer rows, and `n_rows` counts them.

create or replace macro fql_private.step_cutoffs(model, steps, tallies) as table
    with fql_gains as (
        select
            s.output,
            s.feature,
            s.value_below,
            s.value_above,
            -- A feature may act only through those that are derived from it, and have no threshold of its own.
            coalesce(n.threshold, s.value_below / 2 + s.value_above / 2) as threshold,
            coalesce(n.boundary, s.value_below / 2 + s.value_above / 2) as boundary,
            sum(n.gain) as gain
        from query_table(steps) as s
        left join fql.nodes as n
            on
                n.model = model and s.feature = n.feature and n.split_kind = 'number'
                and s.value_below <= n.boundary and s.value_above > n.boundary
        where s.kind = 'cutoff'
        group by all
    ),

    fql_thresholds as (
        select * from fql_gains as g
        qualify row_number() over (partition by g.output, g.feature order by g.gain::float desc, g.boundary asc) = 1
    ),

    fql_sides as materialized (
        select
            b.*,
            sum(t.n_rows) as n_known,
            sum(t.n_rows) filter (where t.value > b.boundary) as n_above,
            max(t.value) filter (where t.value <= b.boundary) as highest_below,
            min(t.value) filter (where t.value > b.boundary) as lowest_above,
            count(*) = 2 as is_flag,
            bool_and(t.value = trunc(t.value)) as is_whole
        from fql_thresholds as b
        inner join query_table(tallies) as t on b.feature = t.feature and t.value is not null
        group by all
    ),

    -- The last stands for the nearest value in the rows.
    fql_precisions as (
        select unnest(range(2, 10))::integer as digits
    ),

    fql_candidates as (
        select
            s.*,
            d.digits,
            case
                when d.digits < 9 and abs(s.threshold) < 1e-30 then 0
                when d.digits < 9 then fql_private.significant(s.threshold, d.digits)
                when 2 * s.n_above <= s.n_known then s.lowest_above
                else s.highest_below
            end as cutoff
        from fql_sides as s
        inner join fql_precisions as d on d.digits = 9 or not (s.is_whole or s.is_flag)
    ),

    fql_counted as (
        select
            c.*,
            coalesce(sum(t.n_rows) filter (
                where t.value > c.cutoff or t.value = c.cutoff and c.cutoff > c.boundary
            ), 0) as n_shown_above
        from fql_candidates as c
        inner join query_table(tallies) as t on c.feature = t.feature
        group by all
    )

    select
        c.output,
        c.feature,
        c.cutoff,
        c.is_flag,
        2 * c.n_above <= c.n_known as is_above,
        is_above = (c.cutoff > c.boundary) as is_inclusive,
        case when is_above then c.n_shown_above else c.n_known - c.n_shown_above end as n_rows
    from fql_counted as c
    where
        c.digits = 9
        or (
            200 * abs(c.n_shown_above - c.n_above) <= c.n_known
            and case
                when c.cutoff > c.boundary then c.cutoff <= c.value_above else c.cutoff >= c.value_below
            end
        )
    qualify row_number() over (partition by c.output, c.feature order by c.digits asc) = 1;
