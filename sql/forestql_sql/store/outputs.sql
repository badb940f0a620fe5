-- The quantities that each model predicts: the positive class of a binary classifier, each class of a multiclass model,
-- or each target of a regressor.
-- Grain: one row per model and output.
-- Columns:
--   model: The model's name.
--   output: The name of the class or target. In a classifier with several targets, it is written as target=class.
--   position: The output's index among the model's outputs, starting from 0.
--   target: The name of the predicted column.
--   label: The class label. NULL in regression.
--   other_label: The negative class of a binary target. NULL otherwise.
--   intercept: The score before any tree is added.
--   baseline: The expected score before any split is applied. Contributions are measured from it.
--   cutoff: The model's own decision threshold on the prediction, such as a tuned one. NULL if it has none.
--   cutoff_is_inclusive: Whether a prediction that equals the cutoff counts as above it. NULL if there is no cutoff.

create table fql.outputs (
    model varchar collate "binary" not null,
    output varchar collate "binary" not null,
    position integer not null,
    target varchar collate "binary" not null,
    label varchar collate "binary",
    other_label varchar collate "binary",
    intercept double not null,
    baseline double not null,
    cutoff double,
    cutoff_is_inclusive boolean
);
