-- Raises a constant message, unless it is NULL, while the query is bound and before any row is read. error() cannot do
-- that. DuckDB evaluates the key of struct_extract when it binds it, and a failed cast quotes its text.

create or replace macro fql_private.require(message) as
struct_extract({ 'true': true }, coalesce((E'\n\nforestql: ' || message || E'\n\n')::boolean, true)::varchar);
