-- Every node of every tree. A number goes left if it is less than or equal to the boundary, and fql.split_labels lists
-- where labels go. The columns that describe a split are NULL for a leaf.
-- Grain: one row per model, tree and node.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   node: The node's number within its tree. The root is 0.
--   node_id: A number for the node that is unique within the model: the tree's root_id plus node.
--   parent: The number of the parent node. NULL for the root.
--   depth: The number of splits above the node.
--   is_leaf: Whether the node is a leaf.
--   split_kind: The kind of split: number, category or missing. A missing split sends all numbers left and only missing
--       values right.
--   feature: The feature that the node splits on.
--   feature_position: The feature's position in fql.features.
--   threshold: The split point in the column's own units, meant for reading. NULL unless split_kind is number.
--   boundary: The largest double that goes left, after all rounding and preprocessing. NULL for a categorical split.
--   missing_side: The side that a missing value goes to: left or right.
--   unseen_side: The side that an unseen label goes to. NULL for a numeric feature.
--   placeholder_side: The side that the feature's placeholder (a number that stands for a missing value) goes to. NULL
--       if the feature has none.
--   left_node: The number of the left child.
--   right_node: The number of the right child.
--   n_rows: The number of distinct training rows that reached the node. NULL if the library does not record it.
--   cover: The node's sample size: the training weight that reached it, including bootstrap repeats and sample weights.
--   impurity: The node's impurity, such as Gini. NULL if the library does not record it.
--   impurity_decrease: The node's impurity minus the cover-weighted mean impurity of its children, also called the Gini
--       change.
--   gain: How much the split improved the fit: `cover * impurity_decrease`, or a booster's own gain.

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
