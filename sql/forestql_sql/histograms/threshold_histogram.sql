-- The threshold histogram of one feature, with a choice of bins, range and rule. It has the same columns as
-- fql.threshold_histograms.
-- Grain: one row per output, chirality and bin.
-- Parameters:
--   model: The model's name.
--   feature: The name of a numeric feature.
--   bins: The number of bins, from 1 to 10,000. A feature with a single threshold gets one bin.
--   rule: How a split's direction is decided: rate uses its chirality, and majority uses its majority_side.
--   low: Where the equal-width bins start. The default is near the 1st percentile of the weight.
--   high: Where the equal-width bins end. The default is near the 99th percentile of the weight.

create or replace macro fql.threshold_histogram(
    model, feature, bins := 20, rule := 'rate', low := null, high := null
) as table
    select stored.* from fql_private.stored_histograms as stored
    where stored.model = model and stored.feature = feature and fql_private.is_default_histogram(bins, rule, low, high)
    union all
    select * from fql_private.histograms(model, feature, least(greatest(bins, 1), 10000), rule, low, high)
    where not fql_private.is_default_histogram(bins, rule, low, high)
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.model_error(model),
        fql_private.feature_error(model, feature, 'number'),
        case
            when not coalesce(bins between 1 and 10000 and bins = floor(bins), false)
                then concat('bins must be a whole number from 1 to 10,000, not ', bins, '.')
            when not coalesce(rule in ('rate', 'majority'), false)
                then concat('rule must be ''rate'' or ''majority'', not ''', rule, '''.')
            when low >= high or not isfinite(low::double) or not isfinite(high::double)
                then concat('low and high must be finite, with low the smaller, not ', low, ' and ', high, '.')
            when
                rule = 'majority' and model in (
                    select m.model from fql.models as m
                    where m.is_boosted
                )
                then 'A boosted model keeps no counts of positives, so it has no majority side. Use rule ''rate''.'
        end
    ));
