-- The rows of fql.weak_segments. `totals` is as in fql_private.node_losses, `sample` names at most 4,096 encoded rows with
-- a row_id from 0, and `no_rows` names the columns of the user's table.
-- Grain: that of fql.weak_segments.

create or replace macro fql_private.confirmed_rules(
    model, no_rows, sample, totals, chosen, levels, top, min_support
) as table
    with fql_losses as materialized (
        select * from fql_private.node_losses(model, totals, chosen, levels)
    ),

    fql_measured as materialized (
        select
            l.node_id,
            sum(l.n_rows)::bigint as n_rows,
            sum(l.n_rows) / sum(l.n_all) as support,
            sum(l.loss) / sum(l.n_rows) as loss,
            sum(l.all_loss) / sum(l.n_all) as overall_loss,
            sum(l.prediction) / sum(l.n_rows) as mean_prediction,
            sum(l.outcome) / sum(l.n_rows) as target_mean,
            max(l.z) filter (where l.is_confirming) as confirming_z
        from fql_losses as l
        group by l.node_id
    ),

    -- No loss of the confirming half plays a part in the choice.
    fql_suspects as materialized (
        select
            l.node_id,
            l.z,
            l.mean - l.all_loss / l.n_all as excess,
            l.others_mean - l.all_loss / l.n_all as others_excess
        from fql_losses as l
        inner join fql_measured as m on l.node_id = m.node_id
        where
            not l.is_confirming and l.z >= 2 and m.support >= min_support and m.confirming_z is not null
            -- With many rows, even a trifling difference would be confirmed.
            and l.mean >= 1.2 * l.all_loss / l.n_all
    ),

    fql_conditions as materialized (
        select * from fql_private.rule_conditions(model, sample, 'fql_suspects', levels)
    ),

    fql_sampled as materialized (
        select * from fql_private.feature_values(sample)
    ),

    fql_candidates as materialized (
        select
            r.*,
            s.excess,
            s.others_excess,
            -- A further condition must add to the evidence. As floats, values that differ only by rounding are equal.
            row_number() over (order by (s.z - r.n_conditions / 2e0)::float desc, s.node_id asc) as priority
        from fql_suspects as s
        inner join fql_private.rule_rows('fql_conditions', 'fql_sampled') as r on s.node_id = r.node_id
        where r.size > 0
    ),

    -- Bonferroni's correction for the number of rules that are tested.
    fql_tested as (
        select
            m.*,
            fql_private.normal_tail(m.confirming_z) * count(*) over () as p_value
        from fql_private.separate_rules('fql_candidates', greatest(top, 20)) as s
        inner join fql_measured as m on s.node_id = m.node_id
    ),

    fql_confirmed as materialized (
        select
            t.*,
            (row_number() over (order by t.loss desc, t.node_id asc))::integer as rank
        from fql_tested as t
        where t.p_value <= 0.01
    ),

    fql_own_conditions as materialized (
        select * from fql_conditions as k
        where k.node_id in (
            select c.node_id from fql_confirmed as c
            where c.rank <= top
        )
    )

    select
        c.rank,
        l.output,
        t.rule,
        t.clause,
        l.tree,
        l.node,
        c.n_rows,
        c.support,
        c.loss,
        c.overall_loss,
        c.loss - c.overall_loss as excess_loss,
        c.loss / c.overall_loss as loss_ratio,
        c.mean_prediction,
        c.target_mean,
        c.p_value
    from fql_confirmed as c
    inner join fql_losses as l on c.node_id = l.node_id and l.is_confirming
    inner join fql_private.rule_texts(model, no_rows, 'fql_own_conditions', 'fql_sampled') as t on c.node_id = t.node_id;
