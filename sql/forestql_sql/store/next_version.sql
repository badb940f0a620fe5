-- The row of fql.versions for a model that has just been added.
-- Grain: one row.

create or replace macro fql_private.next_version(model_name) as table
    select
        m.model,
        1 + (
            select coalesce(max(v.version), 0) from fql.versions as v
            where v.model = model_name
        ) as version,
        m.model_id,
        m.estimator,
        m.task,
        (
            select case when count(distinct o.target) = 1 then min(o.target) end
            from fql.outputs as o
            where o.model = model_name
        ) as target,
        m.tags,
        (
            select to_json(list({ 'output': o.output, 'cutoff': o.cutoff, 'is_inclusive': o.cutoff_is_inclusive }))
            from fql.outputs as o
            where o.model = model_name and o.cutoff is not null
        )::varchar as cutoffs,
        m.added_at
    from fql.models as m
    where m.model = model_name;
