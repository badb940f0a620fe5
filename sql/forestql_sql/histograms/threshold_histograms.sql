-- Where each model splits each numeric feature, in 20 bins, weighted by gain and separated by direction. A bin holds
-- the thresholds with low <= threshold < high, and the last bin also includes its upper edge. A threshold that is
-- itself on the greater side, as in XGBoost's x < 4, cuts just below its value, so for those a bin holds low <
-- threshold <= high. The two outer bins are widened to hold outlying thresholds.
-- Grain: one row per model, output, feature, chirality and bin.
-- Columns:
--   model: The model's name.
--   output: The class or target.
--   feature: The name of the feature.
--   chirality: The direction of the splits: greater if values above the cut raise the output, and otherwise less_equal.
--   bin: The bin's number, starting from 0. NULL in the rows for splits that only test for a missing value, where
--       greater means missing.
--   low: The bin's lower edge.
--   high: The bin's upper edge.
--   n_splits: The number of splits in the bin.
--   weight: The total gain of the splits in the bin.
--   share: The weight as a share of the total for this output and feature, over both chiralities.
--   tied_weight: The part of the weight that comes from splits with no effect on this output, because they only
--       separate other classes.
--   low_text: The lower edge as text, rounded for reading. It is a date or a time in UTC if the feature is one.
--   high_text: The upper edge as text.
--   min_threshold: The lowest threshold in the bin, over both chiralities. NULL if the bin is empty.
--   max_threshold: The highest threshold in the bin, over both chiralities. NULL if the bin is empty.
--   condition: The values that this chirality favours, such as '>= 4', or '>= 4 to >= 6' for a bin with several
--       thresholds. NULL if the bin is empty.
--   directed_weight: The weight of the splits that do affect this output: `weight - tied_weight`.
--   directed_share: The directed weight as a share of the total for this output and feature, over both chiralities. The
--       charts show this.
--   bin_label: The bin's name for a chart's axis, such as '10 to 12.5' or '2024-03-01 to 2024-03-15'. No two bins of a
--       feature share one. Sort it by bin. It is the threshold if there is only one, and 'missing' where bin is NULL.
--   is_imputed_cut: Whether most of the bin's weight, over both chiralities, comes from cuts that set apart the
--       value that replaces missing ones, such as the median or -999. Such a bin may show the effect of a missing value
--       rather than a cutoff. It is inferred from the trees, and is false where they hold too little evidence.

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
    condition,
    directed_weight,
    directed_share,
    bin_label,
    is_imputed_cut
from fql_private.stored_histograms;
