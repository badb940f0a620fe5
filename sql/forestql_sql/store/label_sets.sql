-- The labels that can reach each child of a categorical split. Bit k stands for the label whose code is k.
-- Grain: one row per model, tree and child of a categorical split.

create table fql_private.label_sets (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    labels bit not null
);
