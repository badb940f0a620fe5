-- As fql_private.new_predictions, for rows that hold a result of predict. NULL stands for all the models in it.
-- Grain: one row per model, version, key, period and output.

create or replace macro fql_private.past_predictions(model_names, rows) as table
    with fql_padded as (
        select * from query_table(rows)
        union all by name
        select null as period
        where false
    ),

    fql_chosen as (
        select
            hash(p.row_key, fql_private.spelling(p.row_key), p.period, fql_private.spelling(p.period)) as row_id,
            p.row_key,
            p.model_id::varchar as model_id,
            p.output::varchar collate "binary" as output,
            p.prediction::double as prediction,
            p."fql segment" as segment,  -- noqa: RF05
            p."fql truths" as truths  -- noqa: RF05
        from fql_padded as p
        where model_names is null or list_contains(model_names, p.model::varchar collate "binary")
    )

    select
        * exclude (row_key) replace (
            case
                when row_number() over (partition by c.row_id, c.model_id, encode(c.output)) > 1
                    then error(concat(
                        'forestql: The key ''', c.row_key, ''' has the same prediction more than once. ',
                        'Join each prediction to one outcome, by its period too if it has one.'
                    ))
                when isfinite(c.prediction) is not true
                    then error(concat('forestql: The key ''', c.row_key, ''' has no prediction.'))
                else c.prediction
            end as prediction
        )
    from fql_chosen as c;
