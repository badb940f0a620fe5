-- The positions of the features that are scaled in float32, or NULL. `encoded` names a result of fql_private.encoded.

create or replace macro fql_private.floats(encoded) as (
    select list_filter(range(len(e.fql_is_float)), lambda position: e.fql_is_float[position + 1])
    from (select any_value(every.fql_is_float) as fql_is_float from query_table(encoded) as every) as e
);
