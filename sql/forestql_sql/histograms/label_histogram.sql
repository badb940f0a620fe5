-- The rows of fql.label_histograms for one feature. It raises an error if the feature is not categorical.
-- Grain: one row per output and label that the model distinguishes from an unseen label.
-- Parameters:
--   model: The model's name.
--   feature: The name of a categorical feature.

create or replace macro fql.label_histogram(model, feature) as table
    select * from fql_private.stored_label_histograms as h
    where h.model = model and h.feature = feature
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.model_error(model), fql_private.feature_error(model, feature, 'category')
    ));
