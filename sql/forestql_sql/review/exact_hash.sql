-- A hash of a value of any type, which keeps 'a' and 'A' apart under any collation, even inside a struct.

create or replace macro fql_private.exact_hash(given) as
hash(given, case when contains(typeof(given), 'VARCHAR') then encode(given::varchar) end);
