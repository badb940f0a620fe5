-- The result of fql_private.summarise_histograms, stored when each model is added so that it is quick to read.
-- Grain: one row per model, output, feature, chirality and bin.

create table fql_private.stored_histograms as
select * from fql_private.summarise_histograms(null);
