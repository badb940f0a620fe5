-- fql_private.summarise_steps, kept from when each model was added so that a walk can start at once.
-- Grain: one row for each model, split and output that its tree feeds.

create table fql_private.stored_steps as
select * from fql_private.summarise_steps(null);
