-- Where each model cuts each number, weighted by gain and told apart by direction, in 20 bins. A bin holds
-- low <= threshold < high, and the last its high too. The outer two stretch to hold far-out thresholds.
-- Grain: one row for each model, output, feature, chirality and bin.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The column.
--   chirality: greater where values above the cut raise the output, otherwise less_equal.
--   bin: The bin's number, from 0. NULL on the lines for is-missing splits, where greater means missing.
--   low: The bin's lower edge.
--   high: The bin's upper edge.
--   n_splits: Splits in the bin.
--   weight: Their total gain.
--   share: Their part of the weight of this output and feature, over both chiralities.
--   tied_weight: The part of the weight from splits that leave this output as it is, and only part other classes.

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
    tied_weight
from fql_private.stored_histograms;
