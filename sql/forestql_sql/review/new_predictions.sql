-- What a list of models predict for some rows, in the form that fql_private.observed takes. `rows` names a
-- result of fql_private.with_truths.
-- Grain: one row per model, input row and output.

create or replace macro fql_private.new_predictions(model_names, rows) as table
    with fql_numbered as materialized (
        select
            *,
            row_number() over () as "fql row id"  -- noqa: RF05
        from query_table(rows)
    )

    select
        p.row_key as row_id,
        p.row_key,
        p.model_id,
        p.output,
        -- The order in which SQL adds up the trees varies, and must not break a tie. Twelve digits are kept. A link
        -- crowds different scores together just below 1, so there they are digits of the distance from 1.
        case
            when p.prediction in (0, 1) then p.prediction
            when p.prediction between 0.5 and 1 and p.prediction <> p.score
                then 1 - fql_private.significant(1 - p.prediction, 12)
            else fql_private.significant(p.prediction, 12)
        end as prediction,
        r."fql segment" as segment,  -- noqa: RF05
        r."fql truths" as truths  -- noqa: RF05
    from
        query(list_aggregate(list_transform(model_names, lambda name: (
            format('from fql.predict(''{}'', ''fql_numbered'', ''fql row id'')', replace(name, '''', ''''''))
        )), 'string_agg', ' union all ')) as p
    inner join fql_numbered as r on p.row_key = r."fql row id";  -- noqa: RF05
