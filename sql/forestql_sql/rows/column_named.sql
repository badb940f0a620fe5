-- The text of an expression for the one column that fql_private.same_name matches to a name.

create or replace macro fql_private.column_named(name) as fql_private.columns_matching(fql_private.name_pattern(name));
