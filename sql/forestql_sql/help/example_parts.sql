-- The pieces of SQL from which fql.help makes its examples. They use the model with the fewest features.
-- Grain: one row, or none if the store has no model.

create or replace view fql_private.example_parts as
with fql_features as materialized (
    select
        f.*,
        -- A model that finds outliers has no target, which some examples need.
        row_number() over (
            order by m.scale = 'path_length' asc, m.n_features asc, m.model asc, f.is_used desc, f.position asc
        ) as preference
    from fql_private.example_features as f
    inner join fql.models as m on f.model = m.model
),

fql_chosen as (
    select
        model,
        arg_min(feature, preference) as feature,
        string_agg(fql_private.quoted_name(feature), ', ' order by position asc) as names,
        string_agg(low, ', ' order by position asc) as lows,
        string_agg(high, ', ' order by position asc) as highs,
        case when bool_or(lower(feature) = 'id') then 'id_' || left(md5(model), 8) else 'id' end as key
    from fql_features
    group by model
    order by min(preference) asc
    limit 1
),

fql_targets as (
    select
        model,
        row_number() over (partition by model order by min(position) asc) as number,
        coalesce(nullif(fql_private.quoted_list([min(label)]), 'null'), round(min(baseline), 2)::varchar)
            as example
    from fql.outputs
    group by model, target
),

fql_outcomes as (
    select
        model,
        string_agg(example || ' as outcome_' || number, ', ' order by number asc) as outcomes,
        fql_private.quoted_list(list('outcome_' || number order by number asc)) as names,
        case when count(*) = 1 then names else '[' || names || ']' end as targets
    from fql_targets
    group by model
),

fql_by_kind as (
    select
        arg_min(fql_private.quoted_list([model, feature]), preference) filter (where kind = 'number') as numeric_feature,
        arg_min(fql_private.quoted_list([model, feature]), preference) filter (where kind = 'category') as category
    from fql_features
)

select
    k.numeric_feature,
    k.category,
    t.outcomes,
    t.targets,
    fql_private.quoted_list([c.model]) as model,
    fql_private.quoted_list([c.feature]) as feature,
    fql_private.quoted_list([c.key]) as key,
    fql_private.quoted_list([o.output]) as output,
    case when m.task = 'regression' then round(o.baseline, 2) else 0.5 end as cutoff,
    format('my_rows ({}, {}) as (values (1, {}), (2, {}))', c.key, c.names, c.lows, c.highs) as my_rows
from fql_chosen as c
inner join fql.models as m on c.model = m.model
inner join fql.outputs as o on c.model = o.model and o.position = 0
inner join fql_outcomes as t on c.model = t.model
cross join fql_by_kind as k;
