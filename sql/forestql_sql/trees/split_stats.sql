-- How much and how early each model uses each feature.
-- Grain: one row per model and feature.
-- Columns:
--   model: The model's name.
--   feature: The name of the feature.
--   n_splits: The number of splits on the feature, over all trees.
--   n_missing_splits: The number of those splits that only test whether the value is missing.
--   n_trees: The number of trees that split on the feature.
--   n_roots: The number of trees whose root splits on the feature.
--   mean_min_depth: The depth of the feature's first split, averaged over the trees that use it.
--   gain: The total gain of the feature's splits.
--   importance: The feature's share of the gain. It equals scikit-learn's feature_importances_, or a booster's total
--       gain scaled to sum to 1.

create or replace view fql.split_stats as
select
    model,
    feature,
    n_splits,
    n_missing_splits,
    n_trees,
    n_roots,
    mean_min_depth,
    gain,
    importance
from fql_private.stored_split_stats;
