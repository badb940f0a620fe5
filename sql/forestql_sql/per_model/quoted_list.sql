-- A list of text as SQL literals with commas between them. NULL if it is empty.

create or replace macro fql_private.quoted_list(texts) as
list_aggregate(
    list_transform(texts, lambda given: coalesce('''' || replace(given, '''', '''''') || '''', 'null')), 'string_agg'
);
