-- What each node predicts, on the score's scale and before the model's tree_weight.
-- Grain: one row for each model, tree, node and output that the tree feeds.
-- Columns:
--   model: The model's name.
--   tree: The tree's number.
--   node: The node's number within its tree.
--   node_id: The node's number within the model.
--   output: The class or target.
--   output_position: That output's position in fql.outputs.
--   value: A leaf's own value; for an inner node, the cover-weighted mean of its leaves.

create table fql.node_values (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    node_id integer not null,
    output varchar collate "binary" not null,
    output_position integer not null,
    value double not null
);
