-- One model's sums of trees when a raw column takes other values, and the derived features are computed again.
-- `encoded` names the rows, each with a row_id. `tried` names a relation with position, value, value_text and value_index,
-- of which only the inputs of derived features are used. explanations/what_ifs.py is the same in Python.
-- A template, rendered for each model.
-- Grain: one row per input row, value tried, member and output.

create or replace macro fql_private.varied_{{ id }}(encoded, tried) as table
    {% if expressions %}
    with fql_changed_rows as (
        select
            {'row_id': e.row_id, 'value_index': t.value_index} as row_id,
            e.fql_is_float,
            {% for own, new in [("fql_values", "value"), ("fql_texts", "value_text")] %}
            list_transform(e.{{ own }}, lambda own, i: case when i = t.position + 1 then t.{{ new }} else own end) as {{ own }},
            {% endfor %}
        from query_table(encoded) as e
        cross join query_table(tried) as t
        where t.position in ({{ features | selectattr("is_input") | join(", ", "position") }})
    ),

    fql_changed_encoded as materialized (
        select * rename (row_id as row_key) from fql_private.rederived_{{ id }}('fql_changed_rows')
    )

    select
        row_key.row_id,
        row_key.value_index,
        fql_output,
        fql_score
    from fql_private.sums_{{ id }}('fql_changed_encoded');
    {% else %}
    select 0::bigint as row_id, 0 as value_index, 0 as fql_output, 0::double as fql_score where false;
    {% endif %}
