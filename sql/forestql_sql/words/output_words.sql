-- What to call a model's outputs and their predictions. `targets` is NULL, or a list with a name for each target. Those
-- names are used if the model was fitted on a target with no name.
-- Grain: one row per output.

create or replace macro fql_private.output_words(model_name, targets) as table
    with fql_with_targets as (
        select
            o.*,
            min(o.position) over (partition by o.target) as first_position,
            count(distinct o.target) over () as n_targets
        from fql.outputs as o
        where o.model = model_name
    ),

    fql_ranked as (
        select
            p.*,
            dense_rank() over (order by p.first_position asc) as target_number
        from fql_with_targets as p
    ),

    fql_named as (
        select
            r.output,
            r.position,
            m.task,
            coalesce(
                case when regexp_full_match(r.target, 'target(_\d+)?') then (targets::varchar[])[r.target_number] end,
                r.target
            ) as target_name,
            case when r.n_targets = 1 then own.title end as title,
            coalesce(class.title, fql_private.output_name(
                coalesce(r.label, case when r.output = r.target then target_name else r.output end),
                m.task, target_name, case when r.n_targets = 1 then own.title end
            )) as named,
            case
                when m.link = 'identity' then m.scale
                when m.task = 'regression' then 'rescaled_target'
                else 'rescaled_probability'
            end as scale,
            own.unit,
            own.pattern
        from fql_ranked as r
        inner join fql.models as m on r.model = m.model
        left join fql_private.notes as own on r.model = own.model and own.feature = '(target)' and own.label is null
        left join fql_private.notes as class
            on r.model = class.model and class.feature = '(target)' and r.output = class.label
    )

    select
        n.output,
        n.position,
        coalesce(n.title, n.target_name) as target_title,
        n.named,
        fql_private.outcome(n.scale, n.named) as outcome,
        n.scale,
        n.unit,
        n.pattern
    from fql_named as n;
