-- The labels that can reach each child of a split on a category: bit k stands for the label of code k.
-- Grain: one row for each model, tree and such child.

create table fql_private.label_sets (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    labels bit not null
);
