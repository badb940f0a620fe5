-- What a row must be like to reach each leaf. A number gets through when low < number <= high.
-- Grain: one row for each model, tree, leaf and feature on the way to it.
-- Columns:
--   model: The model's name.
--   tree: The tree's number.
--   leaf: The leaf's node number.
--   feature: The column.
--   low: Numbers must be above this; -inf if there is no limit. NULL for a category.
--   high: Numbers must be at most this; inf if there is no limit. NULL for a category.
--   allows_missing: Whether a gap gets through.
--   allows_unseen: Whether an unseen label gets through. NULL for a number.
--   allows_placeholder: Whether the feature's placeholder gets through. NULL if it has none.
--   labels_node: For a category, the node just below its last split; fql.path_labels lists what gets there.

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
