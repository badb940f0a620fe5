-- The error message if a table is joined to a run that is keyed by position, unless the table's key is its position
-- too. `segments_name` names the table's fql_private.segments. A DataFrame's unnamed index is checked in Python.

create or replace macro fql_private.position_error(run_name, key_name, segments_name) as (
    select
        concat(
            '''', run_name, ''' was explained with no key, so its row_key is each row''s position from 0, and ''',
            key_name, ''' is not. Explain the rows again with a key column, and join on that.'
        )
    from query_table(segments_name) as s
    where key_name <> '(index)' and try_cast(s.row_key as double) is distinct from s.row_id
    having count(*) > 0
);
