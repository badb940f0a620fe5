-- What a model's contributions on a scale add to, in the words of fql.reasons.
-- Grain: one row per output.

create or replace macro fql_private.warehouse_outcomes(model, scale) as table
    select
        o.output,
        fql_private.outcome(
            scale, coalesce(class.title, fql_private.output_name(o.output, v.task, v.target, target.title))
        ) as outcome
    from fql.outputs as o
    inner join fql.models as m on o.model = m.model
    inner join fql.versions as v on m.model_id = v.model_id
    left join fql_private.notes as target
        on o.model = target.model and target.feature = '(target)' and target.label is null
    left join fql_private.notes as class
        on o.model = class.model and class.feature = '(target)' and o.output = class.label
    where o.model = model
    order by o.position;
