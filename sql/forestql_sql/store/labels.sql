-- The labels that each model knows for its categorical features.
-- Grain: one row per model, feature and label.
-- Columns:
--   model: The model's name.
--   feature: The name of the categorical feature.
--   code: The label's index among the feature's labels, starting from 0.
--   label: The label, as text.
--   number: The label as a number, used to match a numeric or boolean column. NULL if the label is not a number, or if
--       another label gives the same number.

create table fql.labels (
    model varchar collate "binary" not null,
    feature varchar collate "binary" not null,
    code integer not null,
    label varchar collate "binary" not null,
    number double
);
