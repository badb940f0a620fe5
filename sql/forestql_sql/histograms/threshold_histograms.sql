-- Where each model cuts each number, weighted by gain and told apart by direction, in 20 bins. A bin holds
-- low <= threshold < high, and the last its high too. A threshold that is itself on the greater side, as in XGBoost's
-- x < 4, cuts just below its value, so there a bin holds low < threshold <= high. The outer two bins stretch to hold
-- far-out thresholds.
-- Grain: one row for each model, output, feature, chirality and bin.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The column.
--   chirality: greater where values above the cut raise the output, otherwise less_equal.
--   bin: The bin's number, from 0. NULL on the rows for is-missing splits, where greater means missing.
--   low: The bin's lower edge.
--   high: The bin's upper edge.
--   n_splits: Splits in the bin.
--   weight: Their total gain.
--   share: Their part of the weight of this output and feature, over both chiralities.
--   tied_weight: The part of the weight from splits that leave this output as it is, and only part other classes.
--   low_text: The lower edge as text, rounded for reading. It is a date or a time in UTC if the feature is one.
--   high_text: The upper edge as text.
--   min_threshold: The lowest threshold in the bin, over both chiralities. NULL if the bin is empty.
--   max_threshold: The highest one.
--   condition: The values that this chirality favours, such as '>= 4', or '>= 4 to >= 6' for a bin with several
--       thresholds. NULL if the bin is empty.

create or replace view fql.threshold_histograms as
select
    model,
    output,
    feature,
    chirality,
    bin,
    low,
    high,
    n_splits,
    weight,
    share,
    tied_weight,
    low_text,
    high_text,
    min_threshold,
    max_threshold,
    condition
from fql_private.stored_histograms;
