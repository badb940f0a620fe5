-- Every split, with its direction for each output. The threshold histograms are computed from this view.
-- Grain: one row per model, tree, inner node and output that the tree contributes to.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   node: The node's number within its tree.
--   output: The class or target.
--   depth: The number of splits above the node.
--   split_kind: The kind of split: number, category or missing. A missing split sends only missing values to the
--       greater side.
--   feature: The feature that the node splits on.
--   threshold: The split point, in the column's own units. NULL unless split_kind is number.
--   cover: The node's sample size: the training weight that reached it.
--   impurity_decrease: The decrease in Gini impurity, or in the model's own criterion. NULL if the library does not
--       record it.
--   gain: How much the split improved the fit: `cover * impurity_decrease`, or a booster's own gain.
--   effect: The output's value on the right (greater) side minus its value on the left side.
--   chirality: The direction of the split: greater if the side with the larger numbers has the higher value, and
--       otherwise less_equal. NULL for a categorical split. See threshold_side and condition for where the threshold
--       itself goes.
--   majority_side: The side that receives more of the positive rows, or more of a target's total. NULL for a
--       categorical split, and for a booster, which does not record these counts.
--   threshold_side: The side that receives a value equal to the threshold: less_equal, or greater as in XGBoost.
--   boundary: The largest double on the less_equal side. NULL unless split_kind is number.
--   threshold_text: The threshold as text, rounded for reading. It is a date or a time in UTC if the feature is one.
--   condition: The values on the side that chirality names, such as '>= 4' or '< 2024-03-01'. NULL unless split_kind is
--       number.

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
),

fql_nodes as (
    select
        n.*,
        f.value_type,
        f.time_unit,
        fql_private.shown_threshold(n.threshold, n.boundary, f.value_type, f.time_unit) as shown
    from fql.nodes as n
    inner join fql.features as f on n.model = f.model and n.feature_position = f.position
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
    end as majority_side,
    case when n.threshold > n.boundary then 'greater' when n.threshold <= n.boundary then 'less_equal' end
        as threshold_side,
    case when n.split_kind = 'number' then n.boundary end as boundary,
    fql_private.number_text(n.shown, n.value_type, n.time_unit) as threshold_text,
    fql_private.side_text(chirality, n.shown, n.boundary, n.value_type, n.time_unit) as condition
from fql_nodes as n
inner join fql.models as m on n.model = m.model
inner join fql_children as l on n.model = l.model and n.node_id = l.parent_id and n.left_node = l.node
inner join fql_children as r
    on n.model = r.model and n.node_id = r.parent_id and n.right_node = r.node and l.parent_id = r.parent_id
where l.output = r.output;
