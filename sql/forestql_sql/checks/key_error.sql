-- The message for a key that is missing or repeated.

create or replace macro fql_private.key_error(key, given) as
concat(
    'forestql: The key column ''', key, ''' has ',
    case when fql_private.is_missing(given) then 'a NULL' else '''' || given::varchar || ''' more than once' end,
    '. Each row needs its own key.'
);
