-- The labels that a model knows for each category.
-- Grain: one row for each model, feature and label.
-- Columns:
--   model: The model's name.
--   feature: The category's column.
--   code: The label's place among the feature's labels, from 0.
--   label: The label as text.
--   number: What it reads as, for matching a column of numbers or booleans. NULL if nothing, or if another
--       label reads the same.

create table fql.labels (
    model varchar collate "binary" not null,
    feature varchar collate "binary" not null,
    code integer not null,
    label varchar collate "binary" not null,
    number double
);
