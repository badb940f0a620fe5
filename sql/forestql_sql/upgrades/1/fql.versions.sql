-- Format 1 kept no record of earlier models, so each present one is its name's first version.

select
    m.model,
    1 as version,
    m.model_id,
    m.estimator,
    m.task,
    (
        select case when count(distinct o.target) = 1 then min(o.target) end
        from fql.outputs as o
        where o.model = m.model
    ) as target,
    m.added_at
from fql.models as m;
