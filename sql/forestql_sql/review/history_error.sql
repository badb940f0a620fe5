-- The error message if a join has repeated a stored prediction or lost its value, or else NULL. `predictions` names rows
-- of fql_private.past_predictions.

create or replace macro fql_private.history_error(predictions) as (
    select min(found.message)
    from (
        select
            concat('The key ''', first(p.row_key), ''' has ', case
                when count(*) = 1 then 'no prediction.'
                else 'the same prediction more than once. Join each to one outcome, by its period too if it has one.'
            end) as message
        from query_table(predictions) as p
        group by hash(p.row_id, p.model_id, p.output)
        having count(*) > 1 or bool_or(isfinite(p.prediction) is not true)
    ) as found
);
