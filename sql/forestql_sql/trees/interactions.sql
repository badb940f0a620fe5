-- The pairs of features that appear on the same path of a tree. Two strong features often share a path even if their
-- effects are purely additive, so look at contrast too.
-- Grain: one row per model and pair of features that share a path.
-- Columns:
--   model: The model's name.
--   feature: The feature of the pair that comes first in the model.
--   other_feature: The other feature of the pair.
--   n_trees: The number of trees in which the two features share a path.
--   n_splits: The number of splits on one feature that lie below a split on the other.
--   gain: The total gain of those splits.
--   share: The pair's gain as a share of the gain of all pairs.
--   contrast: How differently one feature acts on the two sides of the other's splits, as a share of the model's gain.
--       It is small if their effects are additive.

create or replace view fql.interactions as
select
    model,
    feature,
    other_feature,
    n_trees,
    n_splits,
    gain,
    share,
    contrast
from fql_private.feature_pairs(null::varchar);
