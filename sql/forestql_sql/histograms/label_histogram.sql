-- One category's rows of fql.label_histograms, with an error for a name that is not a category.
-- Grain: one row for each output and label that the model tells apart from an unseen one.
-- Parameters:
--   model: The model's name.
--   feature: A category column.

create or replace macro fql.label_histogram(model, feature) as table
    select * from fql_private.stored_label_histograms as h
    where h.model = model and h.feature = feature
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.model_error(model), fql_private.feature_error(model, feature, 'category')
    ));
