-- The value that each node predicts, on the scale of the score and before it is multiplied by the model's tree_weight.
-- In a model with several members, each member's trees are on that member's own scale.
-- Grain: one row per model, tree, node and output that the tree contributes to.
-- Columns:
--   model: The model's name.
--   tree: The tree's number, starting from 0.
--   node: The node's number within its tree.
--   node_id: The node's number within the model.
--   output: The class or target.
--   output_position: The output's position in fql.outputs.
--   value: The value of a leaf. For an inner node, the cover-weighted mean of the leaves below it.

create table fql.node_values (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    node_id integer not null,
    output varchar collate "binary" not null,
    output_position integer not null,
    value double not null
);
