-- The positions of a model's sums of trees, with the intercept of each.
-- Grain: one row per member and output.

create or replace macro fql_private.sum_positions(model) as table
    select
        unnest(range(m.n_members)::integer[]) * m.n_outputs + o.position as sum_position,
        o.intercept
    from fql.outputs as o
    inner join fql.models as m on o.model = m.model
    where o.model = model;
