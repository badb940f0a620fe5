-- The numbers that a model predicts: a binary classifier's positive class, each class of several, or each target.
-- Grain: one row for each model and output.
-- Columns:
--   model: The model's name.
--   output: The class or the target; target=class in a classifier of several targets.
--   position: Its place among the model's outputs, from 0.
--   target: The name of the predicted column.
--   label: The class. NULL in regression.
--   other_label: The negative class of a binary target. NULL otherwise.
--   intercept: The score before any tree is added.
--   baseline: The score before any split is taken, where contributions start from.

create table fql.outputs (
    model varchar collate "binary" not null,
    output varchar collate "binary" not null,
    position integer not null,
    target varchar collate "binary" not null,
    label varchar collate "binary",
    other_label varchar collate "binary",
    intercept double not null,
    baseline double not null
);
