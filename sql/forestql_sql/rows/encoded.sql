-- The user's rows as a model reads them; see encode.template.sql. `message` is an error in the caller's options, or
-- NULL. Like an unknown model or column, it is raised when the query is bound.
-- `no_rows` names their columns alone. A second use of `rows` would keep a caller's filter from the table's scan.
-- Grain: that of the rows.

create or replace macro fql_private.encoded(model_name, rows, no_rows, key, keep, message) as table
    select * from query(coalesce(
        error('forestql: ' || message), fql_private.call(model_name, 'encode', [rows, no_rows, key::varchar], keep)
    ));
