-- The text of a query that calls one of a model's own macros, for DuckDB's query(). A model has one for each template,
-- such as fql_private.leaves_3f2a. `arguments` is a list of text, and `keep` is passed on as a list.

create or replace macro fql_private.call(model_name, template, arguments, keep := null) as
concat(
    'from fql_private.', template, '_', fql_private.model_id(model_name), '(', fql_private.quoted_list(arguments),
    ', keep := [' || fql_private.quoted_list(fql_private.name_list(keep)) || ']', ')'
);
