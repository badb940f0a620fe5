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
        -- The order in which SQL adds up the trees varies, and must not break a tie. Twelve digits are kept.
        round(p.prediction, 11 - floor(log10(greatest(abs(p.prediction), 1e-200)))::integer) as prediction,
        r."fql segment" as segment,  -- noqa: RF05
        r."fql truths" as truths  -- noqa: RF05
    from
        query(list_aggregate(list_transform(model_names, lambda name: (
            format('from fql.predict(''{}'', ''fql_numbered'', ''fql row id'')', replace(name, '''', ''''''))
        )), 'string_agg', ' union all ')) as p
    inner join fql_numbered as r on p.row_key = r."fql row id";  -- noqa: RF05
