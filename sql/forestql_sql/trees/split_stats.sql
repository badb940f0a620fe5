-- How much and how early each model uses each feature.
-- Grain: one row for each model and feature.
-- Columns:
--   model: The model's name.
--   feature: The column.
--   n_splits: Splits on it, in all trees.
--   n_missing_splits: Those of them that only ask whether it is missing.
--   n_trees: Trees that split on it.
--   n_roots: Trees that split on it first.
--   mean_min_depth: The depth of its first split, averaged over the trees that have one.
--   gain: The total gain of its splits.
--   importance: Its share of the gain: scikit-learn's feature_importances_, or a booster's total gain.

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
