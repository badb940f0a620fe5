-- The default threshold histograms of all of a model's features.
-- Grain: as fql.threshold_histograms.

create or replace macro fql_private.summarise_histograms(model) as table
    select * from fql_private.histograms(model, null, 20, 'rate', null, null);
