-- As fql_private.new_predictions, for rows that hold a result of predict. NULL stands for all the models in it.
-- Grain: one row per model, version, key, period and output.

create or replace macro fql_private.past_predictions(model_names, rows) as table
    select
        hash(fql_private.exact_hash(p.row_key), fql_private.exact_hash(p.period)) as row_id,
        p.row_key,
        p.model_id::varchar as model_id,
        p.output::varchar collate "binary" as output,
        p.prediction::double as prediction,
        p."fql segment" as segment,  -- noqa: RF05
        p."fql truths" as truths  -- noqa: RF05
    from (
        select * from query_table(rows)
        union all by name
        select null as period
        where false
    ) as p
    where model_names is null or list_contains(model_names, p.model::varchar collate "binary");
