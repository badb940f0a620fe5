-- Path contributions: each step's change of value goes to the feature that it split on.
-- Grain: one row for each row, output and feature. `cells` names the rows' fql_private.cells.

create or replace macro fql_private.contributions(model, cells) as table
with fql_sums as (
    select
        w.row_id,
        v.output_position,
        w.position,
        sum(v.change) as change
    from fql_private.walk(model, cells) as w
    inner join fql.node_values as v on v.model = model and w.tree = v.tree and w.node = v.node
    group by all
)

select
    c.row_key,
    o.output,
    o.position as output_position,
    c.feature,
    c.position as feature_position,
    c.value,
    c.value_text,
    coalesce(s.change * m.tree_weight, 0) as contribution
from query_table(cells) as c
inner join fql.outputs as o on o.model = model
inner join fql.models as m on m.model = model
left join fql_sums as s on c.row_id = s.row_id and o.position = s.output_position and c.position = s.position;
