-- Why a table cannot be joined to a run, or NULL if it can. A repeated key would count its row twice.

create or replace macro fql_private.segments_fault(rows_name, key_name, segment_name) as coalesce(
    fql_private.column_fault(rows_name, [coalesce(key_name, 'NULL'), coalesce(segment_name, 'NULL')]),
    (
        select
            concat(
                'The key column ''', key_name, ''' has ',
                coalesce('''' || s.row_key::varchar || ''' more than once', 'a NULL'), '. Each row needs its own key.'
            )
        from fql_private.segments(rows_name, key_name, key_name) as s
        group by s.row_key
        having s.row_key is null or count(*) > 1
        order by s.row_key
        limit 1
    )
);
