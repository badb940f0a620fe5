-- The error message if the model that produced a run is no longer in the store, and otherwise NULL. `current_id` is the
-- id that a model of that name has now.

create or replace macro fql_private.stale_error(run_name, origin, current_id) as
'''' || run_name || ''' explains model ''' || origin['model'] || ''', which has since been ' || case
    when current_id is null then 'removed.'
    when current_id <> origin['model_id'] then 'replaced. Explain the rows again.'
end;
