-- The columns that each model reads.
-- Grain: one row per model and feature.
-- Columns:
--   model: The model's name.
--   feature: The name of the feature's column.
--   position: The feature's index among the model's features, starting from 0.
--   kind: The kind of feature: number or category.
--   input_position: The feature's index among the columns that the model was fitted on, starting from 0.
--   allows_missing: Whether the model accepts a missing value in this feature. If it does not, a missing value is an
--       error.
--   allows_unseen: Whether the model accepts a label that it did not see in training. NULL for a numeric feature.
--   text_labels: Whether the training labels were text rather than numbers or booleans. NULL for a numeric feature.
--   placeholder_low: The lowest number that the model treats as a missing value, such as 0 or -999. NULL if there is
--       none.
--   placeholder_high: The highest number that the model treats as a missing value. NULL if there is none.
--   scaler: The number of the first Pipeline scaler that transforms the feature, starting from 1. NULL if it is not
--       scaled.
--   allows_float32: Whether the column may be float32. False in the rare Pipeline whose float32 arithmetic forestql
--       cannot reproduce, and for the inputs of derived features.
--   value_type: What the column holds: number, text, code (whole numbers that stand for labels), timestamp (dates too),
--       timestamptz, period (such as 2024-01), duration, or interval (bands such as (0, 30]).
--   time_unit: The unit in which the model counts time since 1970-01-01 UTC: s, ms, us or ns. NULL unless the feature
--       is a number that can be given as a date or timestamp.
--   allows_none: Whether a pandas column may hold Python's None. False if the model would not treat None as a missing
--       value.
--   allows_short_integers: Whether a DataFrame's column may hold integers of 8 or 16 bits. False if a Pipeline step
--       would compute with them in a lower precision.
--   allows_booleans: Whether a DataFrame's column may hold booleans. False for the same reason.
--   expression: For a derived feature, the SQL that computes it from other features. Rows need no column for it.
--   is_input: Whether a derived feature is computed from this one.
--   search_low: For such an input, the lowest number that flips try. It comes from the sample given to `add`.
--   search_high: The highest number that flips try.
--   refused_numbers: Ranges of numbers that are an error, such as those outside the domain of a Pipeline's logarithm.
--       It is a list of pairs as text, like [[-Infinity, -1.0]], and both ends are included. NULL if there are none.
--   has_hidden_labels: Whether this is a publication that leaves out some of the feature's training labels.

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
    allows_none boolean not null default true,
    allows_short_integers boolean not null default true,
    allows_booleans boolean not null default true,
    expression varchar,
    is_input boolean not null default false,
    search_low double,
    search_high double,
    refused_numbers varchar,
    has_hidden_labels boolean not null default false
);
