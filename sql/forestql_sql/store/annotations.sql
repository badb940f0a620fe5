-- The business's own words for a model's features, labels and target. Reasons and waterfalls use them. They stay when the
-- model is replaced or removed. Fill this table with `annotate`, or with plain SQL.
-- Grain: one row per model and feature, and one per label that has a title.
-- Columns:
--   model: The model's name.
--   feature: The feature's name. For what the model predicts, it is (target) or the target's name.
--   label: One of the feature's labels or whole numbers, or one of the target's classes. NULL for the feature as a whole.
--   title: What to call it, such as Debt to income. A target's title follows "the chance of" or "the predicted".
--   unit: % shows a fraction as a percentage. A currency sign goes before a number, and any other unit after it.
--   format: A pattern for DuckDB's format function, such as {:,.1f} km, to use in place of the unit.
--   group: Features with the same group are added up and give one reason.
--   reason: What to tell someone whose score this feature raises. Features with the same text give one reason.

create table fql.annotations (
    model varchar collate "binary" not null,
    feature varchar collate "binary" not null,
    label varchar collate "binary",
    title varchar,
    unit varchar,
    format varchar,
    "group" varchar collate "binary",
    reason varchar collate "binary"
);
