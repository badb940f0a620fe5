-- The labels that reach each leaf, for the categorical features in fql.paths. This view can be very long, so it is
-- published only on request.
-- Grain: one row per model, tree, leaf, categorical feature on the path and label that reaches the leaf.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   leaf: The leaf's node number.
--   feature: The name of the categorical feature.
--   label: A label that can reach the leaf.

create or replace view fql.path_labels as
-- Materialised, or the optimiser may pair sets with labels before it knows the sets' features.
with fql_sets as materialized (
    select
        p.model,
        p.tree,
        p.leaf,
        p.feature,
        s.labels
    from fql.paths as p
    inner join fql_private.label_sets as s on p.model = s.model and p.tree = s.tree and p.labels_node = s.node
)

select
    s.model,
    s.tree,
    s.leaf,
    s.feature,
    l.label
from fql_sets as s
inner join fql.labels as l on s.model = l.model and s.feature = l.feature
where fql_private.has_label(s.labels, l.code);
