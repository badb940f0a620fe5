-- The error message if a table cannot be joined to a run, and otherwise NULL. A repeated key would count its row twice.
-- `segments_name` names the table's fql_private.segments.

create or replace macro fql_private.segments_error(key_name, segments_name) as (
    select
        concat(
            'The key column ''', key_name, ''' has ',
            coalesce('''' || s.row_key::varchar || ''' more than once', 'a NULL'), '. Each row needs its own key.'
        )
    from query_table(segments_name) as s
    group by s.row_key, fql_private.spelling(s.row_key)
    having s.row_key is null or count(*) > 1
    order by fql_private.spelling(s.row_key) asc nulls last, s.row_key asc nulls last
    limit 1
);
