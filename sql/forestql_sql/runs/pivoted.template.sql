-- Explained rows as a table that one model can read again. `explained` names a relation with step, row_key, feature, value
-- and value_text. A row that lacks one of the model's features is left out. A template, rendered for each model.
-- Grain: one row per step and key, which together are the column "fql case".

create or replace macro fql_private.pivoted_{{ id }}(explained) as table
    select
        {'step': e.step, 'row_key': e.row_key, 'spelling': fql_private.spelling(e.row_key)} as "fql case"
        {% for f in raw_features %}
        {% if f.kind == "category" %}
        {% set given = "coalesce(e.value_text, regexp_replace(e.value::varchar, '[.]0$', ''))" %}
        {% else %}
        {% set given = "coalesce(e.value, e.value_text::double)" %}
        {% endif %}
        , any_value(case when e.feature = {{ f.feature | literal }} then {{ given }} end) as {{ f.feature | identifier }}
        {% endfor %}
    from query_table(explained) as e
    where list_contains({{ raw_features | map(attribute="feature") | literals }}, e.feature)
    group by "fql case"
    having count(distinct e.feature) = {{ raw_features | length }};
