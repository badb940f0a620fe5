-- Every split, with its direction for each output: the table behind the threshold histograms.
-- Grain: one row for each model, tree, inner node and output that the tree feeds.
-- Columns:
--   model: The model's name.
--   tree: The tree's number.
--   node: The node's number within its tree.
--   output: The class or target.
--   depth: Number of splits above it.
--   split_kind: number, category, or missing where only missing values go to the greater side.
--   feature: The column that it splits on.
--   threshold: The cut, in the column's own units. NULL unless split_kind is number.
--   cover: Training weight that reached it: the sample size.
--   impurity_decrease: The Gini change, or the change in the model's own criterion. NULL if there is none.
--   gain: cover times impurity_decrease, or a booster's own gain.
--   effect: The output's value on the right, greater, side less that on the left.
--   chirality: greater if the side with the greater numbers has the higher value, otherwise less_equal. NULL for a
--       category. The names do not say where the threshold itself goes: threshold_side and condition do.
--   majority_side: The side that gets more of the positives, or of a target's total. NULL for a category, and
--       for a booster, which keeps no such counts.
--   threshold_side: The side that gets a value equal to the threshold: less_equal, or greater, as in XGBoost.
--   boundary: The largest double on the less_equal side. NULL unless split_kind is number.
--   threshold_text: The threshold as text, rounded for reading. It is a date or a time in UTC if the feature is one.
--   condition: The values on the side that chirality names, such as '>= 4' or '< 2024-03-01'. NULL unless split_kind
--       is number.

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
