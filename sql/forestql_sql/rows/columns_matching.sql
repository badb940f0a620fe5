-- The text of an expression for the columns that match a fql_private.name_pattern, or any of several joined by |.
-- A lambda could pick them too, but DuckDB's time to plan one grows with the square of their number.

create or replace macro fql_private.columns_matching(pattern) as
'columns(''(?i)^\p{Zs}*(?:' || replace(pattern, '''', '''''') || ')\p{Zs}*$'')';
