-- The pairs of features that the trees use on one path. Two strong features meet often even if they only add up,
-- so look at contrast too.
-- Grain: one row for each model and pair of features that share a path.
-- Columns:
--   model: The model's name.
--   feature: The one of the two that comes first among the model's features.
--   other_feature: The other.
--   n_trees: Trees in which they share a path.
--   n_splits: Splits on one of them that lie below a split on the other.
--   gain: The total gain of those splits.
--   share: That gain as a share of all pairs' gain.
--   contrast: How differently one acts on the two sides of the other's splits, as a share of the model's gain.
--       It is small if their effects only add up.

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
