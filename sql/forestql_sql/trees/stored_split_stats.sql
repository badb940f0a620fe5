-- The result of fql_private.summarise_split_stats, stored when each model is added so that it is quick to read.
-- Grain: one row per model and feature.

create table fql_private.stored_split_stats as
select * from fql_private.summarise_split_stats(null);
