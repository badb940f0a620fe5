-- The text of an expression for the one column that fql_private.same_name matches to a name.

create or replace macro fql_private.column_named(name) as
'columns(''(?i)^ *' || replace(replace(regexp_escape(fql_private.same_name(name)), '_', '[ _]'), '''', '''''') || ' *$'')';
