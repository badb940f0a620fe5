-- A model's trees.
-- Grain: one row for each model and tree.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, from 0.
--   root_id: The node_id of its root.
--   output: The one output that it feeds. NULL if it feeds them all.
--   n_nodes: Number of nodes, leaves included.
--   depth: Depth of its deepest leaf.
--   gain_weight: What its gains are multiplied by in a feature's importance.

create table fql.trees (
    model varchar collate "binary" not null,
    tree integer not null,
    root_id integer not null,
    output varchar collate "binary",
    n_nodes integer not null,
    depth integer not null,
    gain_weight double not null
);
