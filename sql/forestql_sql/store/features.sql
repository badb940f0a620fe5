-- The user's columns that a model reads.
-- Grain: one row for each model and feature.
-- Columns:
--   model: The model's name.
--   feature: The column's name.
--   position: Its place among the model's features, from 0.
--   kind: number or category.
--   input_position: Its place among the columns that the model was fitted on, from 0.
--   allows_missing: Whether the model takes a gap here. If not, a gap is an error.
--   allows_unseen: Whether the model takes a label that training did not have. NULL for a number.
--   text_labels: Whether the labels were text in training, and not numbers or booleans. NULL for a number.
--   placeholder_low: The lowest number that the model reads as a gap, such as 0 or -999. Mostly NULL.
--   placeholder_high: The highest such number.
--   scaler: Which of a Pipeline's scalers takes it first, from 1. NULL if none does.
--   allows_float32: False in the rare Pipeline whose float32 arithmetic forestql cannot follow.
--   value_type: What the column holds: number, text, code (whole numbers that stand for labels), timestamp (dates too),
--       timestamptz, period (such as 2024-01), duration, or interval (bands such as (0, 30]).
--   time_unit: For a number that can be given as a date or timestamp, what the model counts since 1970-01-01 UTC: s,
--       ms, us or ns. NULL otherwise.
--   allows_none: False if the model reads Python's None in a pandas column as something other than a missing value.

create table fql.features (
    model varchar collate "binary" not null,
    feature varchar collate "binary" not null,
    position integer not null,
    kind varchar not null,
    input_position integer not null,
    allows_missing boolean not null,
    allows_unseen boolean,
    text_labels boolean,
    placeholder_low double,
    placeholder_high double,
    scaler integer,
    allows_float32 boolean not null default true,
    value_type varchar not null,
    time_unit varchar,
    allows_none boolean not null default true
);
