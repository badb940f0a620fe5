-- The columns of a long explain result, plus is_missing, and `origin`: the columns that say what produced the row, or
-- NULLs where the table lacks them. Any other table fails when the query is bound. The run is read only once, so that a
-- caller's filter reaches it even if it is a CTE.
-- Grain: that of the run.

create or replace macro fql_private.run_rows(run) as table
    select
        padded.row_key,
        padded.output::varchar collate "binary" as output,
        padded.feature::varchar collate "binary" as feature,
        padded.value::double as value,
        padded.value_text::varchar as value_text,
        padded.contribution::double as contribution,
        padded.value is null and padded.value_text is null as is_missing,
        {
            'model': padded.model::varchar,
            'model_id': padded.model_id::varchar,
            'method': padded.method::varchar,
            'scale': padded.scale::varchar
        } as origin,
        hash(padded.model, padded.model_id, padded.method, padded.scale)
        * coalesce(fql_private.is_origin(padded.model_id, padded.method, padded.scale), false)::ubigint as origin_hash
    from (
        select * from (
            select
                *,
                columns(*) is null as "fql has \0"  -- noqa: RF05
            from query_table(run)
        ) as fql_marked
        where fql_private.require(fql_private.shape_error(run, lower(typeof(fql_marked))))
        union all by name
        select
            null as row_key,
            null as output,
            null as feature,
            null as value,
            null as value_text,
            null as contribution,
            null as model,
            null as model_id,
            null as method,
            null as scale
        where false
    ) as padded;
