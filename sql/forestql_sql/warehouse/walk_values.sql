-- What reaching each node means for a score, in the form that the queries of `to_sql` read beside fql.walk_splits.
-- Grain: one row per model, node and output that its tree contributes to.
-- Columns:
--   model_id: The model's id in fql.models.
--   node_id: The node's node_id in fql.nodes.
--   sum_position: The tree's member times the number of outputs, plus the output's position.
--   value: The value of a leaf, as in fql.node_values. NULL for a split.
--   feature_position: The position of the feature that the node's parent splits on. NULL for a root.
--   contribution: How far the step from the parent moves the score, which is credited to that feature.

create or replace view fql.walk_values as
select
    m.model_id,
    n.node_id,
    t.member * m.n_outputs + v.output_position as sum_position,
    case when n.is_leaf then v.value end as value,
    parent.feature_position,
    v.value * m.tree_weight - above.value * m.tree_weight as contribution
from fql.nodes as n
inner join fql.models as m on n.model = m.model
inner join fql.trees as t on n.model = t.model and n.tree = t.tree
inner join fql.node_values as v on n.model = v.model and n.node_id = v.node_id
left join fql.nodes as parent on n.model = parent.model and n.node_id - n.node + n.parent = parent.node_id
left join fql.node_values as above
    on v.model = above.model and parent.node_id = above.node_id and v.output_position = above.output_position;
