-- An aggregate: the number of distinct keys, whatever their type and the collation.

create or replace macro fql_private.count_keys(row_key) as
greatest(count(distinct row_key), count(distinct fql_private.spelling(row_key)));
