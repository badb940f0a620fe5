-- What the trees and the link prove about each numeric feature. `steps` names a result of fql_private.leaf_steps.
-- Grain: one row per feature and output. The verdict is NULL if nothing is proved.

create or replace macro fql_private.proofs(model, features, steps) as table
    with fql_split_features as materialized (
        select
            f.position,
            f.expression,
            -- Zero is a number even to a model that treats it as missing, and a split may send it out of turn.
            bool_or(
                0 between f.placeholder_low and f.placeholder_high and (n.placeholder_side = 'left') <> (n.boundary >= 0)
            ) as misplaces_zero
        from fql.nodes as n
        inner join fql.features as f on f.model = model and n.feature_position = f.position
        where n.model = model
        group by all
    ),

    fql_examined as (
        select
            f.position,
            f.feature,
            f.expression is not null as is_derived,
            -- The name may be in the expression by chance, which can only lose a proof.
            coalesce(s.misplaces_zero, false) or (f.is_input and exists (
                select 1 from fql_split_features as d
                where contains(lower(d.expression), lower(replace(f.feature, '"', '""')))
            )) as is_unprovable
        from fql.features as f
        left join fql_split_features as s on f.position = s.position
        where
            f.model = model and f.kind = 'number'
            and coalesce(list_contains(fql_private.name_list(features), f.feature), true)
    ),

    fql_directions as (
        select
            s.position,
            l.output_position,
            bool_or(s.direction = l.direction) as may_rise,
            bool_or(s.direction <> l.direction) as may_fall
        from (select distinct g.position, g.sum_position, g.direction from query_table(steps) as g) as s  -- noqa: LT09
        inner join fql_private.link_directions(model) as l on s.sum_position = l.sum_position
        group by all
    )

    select
        e.position,
        e.feature,
        e.is_derived,
        o.position as output_position,
        o.output,
        case
            when e.is_unprovable or (d.may_rise and d.may_fall) then null
            when d.may_rise then 'increasing'
            when d.may_fall then 'decreasing'
            else 'unused'
        end as verdict
    from fql_examined as e
    inner join fql.outputs as o on o.model = model
    left join fql_directions as d on e.position = d.position and o.position = d.output_position;
