-- fql_private.summarise_label_histograms, kept from when each model was added so that reading it costs nothing.
-- Grain: one row for each model, output, category and label.

create table fql_private.stored_label_histograms as
select * from fql_private.summarise_label_histograms(null);
