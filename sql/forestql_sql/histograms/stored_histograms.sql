-- fql_private.summarise_histograms, kept from when each model was added so that reading it costs nothing.
-- Grain: one row for each model, output, feature, chirality and bin.

create table fql_private.stored_histograms as
select * from fql_private.summarise_histograms(null);
