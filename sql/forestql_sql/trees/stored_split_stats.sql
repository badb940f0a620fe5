-- fql_private.summarise_split_stats, kept from when each model was added so that reading it costs nothing.
-- Grain: one row for each model and feature.

create table fql_private.stored_split_stats as
select * from fql_private.summarise_split_stats(null);
