-- Encoded rows whose raw features have been changed in fql_values and fql_texts, with the derived features computed again.
-- `changed` names them, and each has a row_id of any type. A template, rendered for each model.
-- Grain: that of the rows.

create or replace macro fql_private.rederived_{{ id }}(changed) as table
    {% if expressions %}
    with fql_changed_columns as (
        select
            {'row_id': e.row_id, 'is_float': e.fql_is_float} as "fql case"
            {% for f in raw_features %}
            , e.{{ "fql_texts" if f.kind == "category" else "fql_values" }}[{{ f.position + 1 }}] as {{ f.feature | identifier }}
            {% endfor %}
        from query_table(changed) as e
    ),

    fql_no_changed_columns as (
        select * from fql_changed_columns limit 0
    )

    -- The numbers are all doubles by now, but are still scaled as the user's own columns are.
    select row_key.row_id, row_key.is_float as fql_is_float, fql_codes, fql_numbers, fql_values, fql_texts
    from fql_private.encode_{{ id }}('fql_changed_columns', 'fql_no_changed_columns', 'fql case');
    {% else %}
    select * from query_table(changed);
    {% endif %}
