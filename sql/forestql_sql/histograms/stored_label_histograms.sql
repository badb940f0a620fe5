-- The result of fql_private.summarise_label_histograms, stored when each model is added so that it is quick to read.
-- Grain: one row per model, output, category and label.

create table fql_private.stored_label_histograms as
select * from fql_private.summarise_label_histograms(null);
