-- Where each label goes at each categorical split. A label that an earlier split has sent elsewhere is not listed. This
-- view can be very long, so it is published only on request.
-- Grain: one row per model, tree, categorical split and label that can reach it.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   node: The split's node number.
--   feature: The name of the categorical feature.
--   label: A label that can reach the split.
--   side: The side that the label goes to: left or right.

create or replace view fql.split_labels as
-- Materialised, or the optimiser may pair sets with labels before it knows the sets' features.
with fql_sides as materialized (
    select
        split.model,
        split.tree,
        split.node,
        split.feature,
        s.labels,
        case when s.node = split.left_node then 'left' else 'right' end as side
    from fql_private.label_sets as s
    inner join fql.nodes as child on s.model = child.model and s.tree = child.tree and s.node = child.node
    inner join fql.nodes as split on s.model = split.model and s.tree = split.tree and child.parent = split.node
)

select
    s.model,
    s.tree,
    s.node,
    s.feature,
    l.label,
    s.side
from fql_sides as s
inner join fql.labels as l on s.model = l.model and s.feature = l.feature
where fql_private.has_label(s.labels, l.code);
