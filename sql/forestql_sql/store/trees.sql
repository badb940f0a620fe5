-- The trees of each model.
-- Grain: one row per model and tree.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   root_id: The node_id of the tree's root.
--   output: The single output that the tree contributes to. NULL if it contributes to all outputs.
--   n_nodes: The number of nodes, including leaves.
--   depth: The depth of the tree's deepest leaf.
--   gain_weight: The factor by which the tree's gains are multiplied when feature importance is computed.
--   member: The member that the tree belongs to, starting from 0. See n_members in fql.models.

create table fql.trees (
    model varchar collate "binary" not null,
    tree integer not null,
    root_id integer not null,
    output varchar collate "binary",
    n_nodes integer not null,
    depth integer not null,
    gain_weight double not null,
    member integer not null
);
