-- A model's id. It is a constant, so a query can choose the model's own macros, or fail, when it is bound.
-- A template, rendered whenever a model is added or removed.

create or replace macro fql_private.model_id(model_name) as
case encode(model_name::varchar)
    when null then null
    {% for name, id in ids.items() %}
    when encode({{ name | literal }}) then '{{ id }}'
    {% endfor %}
    else error(concat('forestql: There is no model ''', model_name, '''. The store has: ', {{ listed | literal }}, '.'))
end;
