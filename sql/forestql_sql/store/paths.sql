-- The conditions that a row must meet to reach each leaf. A number meets its condition if low < number <= high.
-- Grain: one row per model, tree, leaf and feature on the path to that leaf.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   leaf: The leaf's node number.
--   feature: The name of the feature.
--   low: A number must be greater than this. It is -inf if there is no lower limit, and NULL for a categorical feature.
--   high: A number must be less than or equal to this. It is inf if there is no upper limit, and NULL for a categorical
--       feature.
--   allows_missing: Whether a missing value can reach the leaf.
--   allows_unseen: Whether an unseen label can reach the leaf. NULL for a numeric feature.
--   allows_placeholder: Whether the feature's placeholder can reach the leaf. NULL if the feature has none.
--   labels_node: For a categorical feature, the node just below its last split on the path. fql.path_labels lists the
--       labels that reach it.

create table fql.paths (
    model varchar collate "binary" not null,
    tree integer not null,
    leaf integer not null,
    feature varchar collate "binary" not null,
    low double,
    high double,
    allows_missing boolean not null,
    allows_unseen boolean,
    allows_placeholder boolean,
    labels_node integer
);
