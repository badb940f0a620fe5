-- The one step that best stands for each partial dependence curve: the division of its points into two sides that leaves
-- the least variance within them, when each point is weighted by the rows nearest to it. Numbers are divided at a
-- cutoff, or into known and missing. Labels are divided by their predictions.
-- `curves` names a relation with output, feature, value, label and prediction. `tallies` names one with feature, value,
-- label and n_rows, which counts each value in the rows.
-- Grain: one row per output and feature whose curve is not flat.

create or replace macro fql_private.main_steps(model, curves, tallies) as table
    with fql_grid as (
        select
            g.feature,
            g.value,
            coalesce(g.value / 2 + lag(g.value) over (partition by g.feature order by g.value asc) / 2, '-inf'::double)
                as nearest_from
        from (
            select distinct
                c.feature,
                c.value
            from query_table(curves) as c
            where c.value is not null
        ) as g
    ),

    fql_weights as (
        select
            t.feature,
            g.value,
            t.label,
            sum(t.n_rows)::double as weight
        from query_table(tallies) as t
        asof left join fql_grid as g on t.feature = g.feature and t.value >= g.nearest_from
        group by all
    ),

    fql_points as materialized (
        select
            c.output,
            c.feature,
            c.value,
            c.label,
            c.prediction,
            w.weight,
            f.kind = 'number' and c.value is null as is_missing_number
        from query_table(curves) as c
        inner join fql_weights as w
            on c.feature = w.feature and c.value is not distinct from w.value and c.label is not distinct from w.label
        inner join fql.features as f on f.model = model and c.feature = f.feature
    ),

    fql_cuts as (
        select
            p.output,
            p.feature,
            case when p.value is null then 'labels' else 'cutoff' end as kind,
            row_number() over upwards as position,
            p.value as value_below,
            lead(p.value) over upwards as value_above,
            list(p.label) over upwards as labels_below,
            list(p.label) over beyond as labels_above,
            sum(p.weight) over upwards as n_below,
            sum(p.weight) over beyond as n_above,
            sum(p.weight * p.prediction) over upwards / n_below as mean_below,
            sum(p.weight * p.prediction) over beyond / n_above as mean_above,
            lead(p.prediction) over upwards - p.prediction as jump
        from fql_points as p
        where not p.is_missing_number
        window
            upwards as (
                partition by p.output, p.feature order by coalesce(p.value, p.prediction) asc, encode(p.label) asc
                rows between unbounded preceding and current row
            ),
            beyond as (
                partition by p.output, p.feature order by coalesce(p.value, p.prediction) asc, encode(p.label) asc
                rows between 1 following and unbounded following
            )
    ),

    fql_candidates as (
        select * from fql_cuts
        union all by name
        select
            p.output,
            p.feature,
            'missing' as kind,
            sum(p.weight) filter (where not p.is_missing_number) as n_below,
            sum(p.weight) filter (where p.is_missing_number) as n_above,
            sum(p.weight * p.prediction) filter (where not p.is_missing_number) / n_below as mean_below,
            max(p.prediction) filter (where p.is_missing_number) as mean_above,
            mean_above - mean_below as jump
        from fql_points as p
        group by p.output, p.feature
    )

    select * from fql_candidates as c
    -- Smaller differences are rounding errors, here and in the order.
    where least(abs(c.jump), abs(c.mean_above - c.mean_below)) > 1e-10 * abs(c.mean_below) and c.jump is not null
    qualify row_number() over (
        partition by c.output, c.feature
        order by
            round(ln(c.n_below * c.n_above / (c.n_below + c.n_above)) + 2 * ln(abs(c.mean_above - c.mean_below)), 6) desc,
            c.position asc nulls last
    ) = 1;
