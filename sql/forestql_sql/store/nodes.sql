-- Every node of every tree. A number goes left when it is at most the boundary; fql.split_labels says where
-- labels go. The columns that describe a split are NULL at a leaf.
-- Grain: one row for each model, tree and node.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, from 0.
--   node: The node's number within its tree. The root is 0.
--   node_id: A number for the node that is unique within the model: the tree's root_id plus node.
--   parent: The node above. NULL at the root.
--   depth: Number of splits above it.
--   is_leaf: Whether the tree ends here.
--   split_kind: number, category, or missing where all numbers go left and only gaps go right.
--   feature: The column that it splits on.
--   feature_position: That feature's position in fql.features.
--   threshold: The cut as a person would say it, in the column's own units. NULL unless split_kind is number.
--   boundary: The largest double that goes left, after all rounding and preprocessing. NULL for a category.
--   missing_side: Where a gap goes: left or right.
--   unseen_side: Where an unseen label goes. NULL for a number.
--   placeholder_side: Where the feature's placeholder goes. NULL if it has none.
--   left_node: The left child.
--   right_node: The right child.
--   n_rows: Distinct training rows that reached it. NULL if the library does not say.
--   cover: Training weight that reached it, with bootstrap repeats and weights: the sample size.
--   impurity: The library's impurity, such as Gini. NULL if it keeps none.
--   impurity_decrease: Its impurity less the cover-weighted mean of its children's: the Gini change.
--   gain: cover times impurity_decrease, or a booster's own gain.

create table fql.nodes (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    node_id integer not null,
    parent integer,
    depth integer not null,
    is_leaf boolean not null,
    split_kind varchar,
    feature varchar collate "binary",
    feature_position integer,
    threshold double,
    boundary double,
    missing_side varchar,
    unseen_side varchar,
    placeholder_side varchar,
    left_node integer,
    right_node integer,
    n_rows bigint,
    cover double not null,
    impurity double,
    impurity_decrease double,
    gain double
);
