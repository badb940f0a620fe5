-- The bytes of a text value, or NULL for a value of another type. Grouping or sorting by this as well as by the value
-- keeps 'a' and 'A' apart under any collation. COLLATE cannot do that for a column whose type is not known.

create or replace macro fql_private.spelling(given) as
case when typeof(given) = 'VARCHAR' or starts_with(typeof(given), 'ENUM') then encode(given::varchar) end;
