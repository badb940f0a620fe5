-- The columns of a long explain result, plus is_missing, and `origin`: the columns that say what produced the row, or
-- NULLs where the table lacks them. Any other table fails when the query is bound. The run is read only once, so that a
-- caller's filter reaches it even if it is a CTE.
-- `part` is a hash of the period, and stands for it where rows are grouped. `source` may name the same rows with one more
-- column, "fql segment".
-- Grain: that of the run.

create or replace macro fql_private.run_rows(run, source := null) as table
    select
        padded.row_key,
        padded.period,
        hash(padded.period, fql_private.spelling(padded.period)) as part,
        padded."fql segment" as kept_segment,
        padded.is_unseen::boolean as is_unseen,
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
        case
            when fql_private.is_origin(padded.model_id, padded.method, padded.scale)
                then hash(padded.model, padded.model_id, padded.method, padded.scale)
            else 0
        end as origin_hash
    from (
        select * from (
            select
                *,
                columns(*) is null as "fql has \0"  -- noqa: RF05
            from query_table(coalesce(source, run))
        ) as fql_marked
        where fql_private.require(fql_private.shape_error(run, lower(typeof(fql_marked))))
        union all by name
        select
            null as row_key,
            null as period,
            null as "fql segment",  -- noqa: RF05
            null as is_unseen,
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
