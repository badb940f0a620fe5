-- Every split, with its direction for each output: the table behind the threshold histograms.
-- Grain: one row for each model, tree, inner node and output that the tree feeds.
-- Columns:
--   model: The model's name.
--   tree: The tree's number.
--   node: The node's number within its tree.
--   output: The class or target.
--   depth: Number of splits above it.
--   split_kind: number, category, or missing where only gaps go to the greater side.
--   feature: The column that it splits on.
--   threshold: The cut, in the column's own units. NULL unless split_kind is number.
--   cover: Training weight that reached it: the sample size.
--   impurity_decrease: The Gini change, or the change in the model's own criterion. NULL if there is none.
--   gain: cover times impurity_decrease, or a booster's own gain.
--   effect: The output's value on the right, greater, side less that on the left.
--   chirality: greater if that side has the higher value, otherwise less_equal. NULL for a category.
--   majority_side: The side that gets more of the positives, or of a target's total. NULL for a category, and
--       for a booster, which keeps no such counts.

create or replace view fql.splits as
-- Materialised, and joined by parent, so that every pair of tables has a selective key. Otherwise the optimiser may
-- pair all left children with all right ones, on model and output alone.
with fql_children as materialized (
    select
        n.model,
        n.node,
        n.node_id - n.node + n.parent as parent_id,
        n.cover,
        v.output,
        v.value
    from fql.nodes as n
    inner join fql.node_values as v on n.model = v.model and n.node_id = v.node_id
)

select
    n.model,
    n.tree,
    n.node,
    l.output,
    n.depth,
    n.split_kind,
    n.feature,
    n.threshold,
    n.cover,
    n.impurity_decrease,
    n.gain,
    -- Inner values are means of leaves, so equal ones can differ in their last digits.
    case when abs(r.value - l.value) > 1e-13 * abs(l.value) then r.value - l.value else 0 end as effect,
    case when n.split_kind = 'category' then null when effect > 0 then 'greater' else 'less_equal' end as chirality,
    case
        when n.split_kind = 'category' or m.is_boosted then null
        when r.cover * r.value - l.cover * l.value > 1e-13 * abs(l.cover * l.value) then 'greater'
        else 'less_equal'
    end as majority_side
from fql.nodes as n
inner join fql.models as m on n.model = m.model
inner join fql_children as l on n.model = l.model and n.node_id = l.parent_id and n.left_node = l.node
inner join fql_children as r
    on n.model = r.model and n.node_id = r.parent_id and n.right_node = r.node and l.parent_id = r.parent_id
where l.output = r.output;
