-- The columns of a long explain result, plus is_missing. A column that the table does not have is NULL, so that a guard
-- can report it.
-- Grain: that of the run.

create or replace macro fql_private.run_rows(run) as table
    select
        padded.row_key,
        padded.output::varchar collate "binary" as output,
        padded.feature::varchar collate "binary" as feature,
        padded.value::double as value,
        padded.value_text::varchar as value_text,
        padded.contribution::double as contribution,
        padded.value is null and padded.value_text is null as is_missing
    from (
        select * from query_table(run)
        union all by name
        select
            null as row_key,
            null as output,
            null as feature,
            null as value,
            null as value_text,
            null as contribution
        where false
    ) as padded;
