-- Contributions to one model's score, with their names and the baseline. `sums` names a relation such as
-- fql_private.with_values gives. A template, rendered for each model.
-- Grain: that of fql.explain, with its columns, those to keep, fql_spelling and fql_output.

create or replace macro fql_private.on_score_scale_{{ id }}(sums, method, keep := []::varchar[]) as table
    select
        row_key,
        {{ outputs | map(attribute="output") | literals }}[fql_output + 1] as output,
        {{ (features | map(attribute="feature") | list + ["(baseline)"]) | literals }}[fql_position + 1] as feature,
        fql_value as value,
        fql_text as value_text,
        case
            when fql_position < {{ features | length }} then fql_contribution
            else {{ outputs | map(attribute="baseline") | literals }}[fql_output + 1]
        end as contribution,
        -- A placeholder has the same code as an unseen label, but has a value.
        fql_code is not distinct from 1 and fql_value is null
        {% for f in features if f.is_input and f.kind == "category" and not f.has_labels %}
        and fql_position <> {{ f.position }}
        {% endfor %}
        {% for f in features if f.has_hidden_labels %}
        and nullif(fql_position <> {{ f.position }}, false)  -- It may be a label that was not published.
        {% endfor %}
            as is_unseen,
        {{ model.model | literal }} as model,
        '{{ id }}' as model_id,
        method::varchar as method,
        '{{ model.scale }}' as scale,
        * exclude (row_key, fql_position, fql_value, fql_text, fql_code, fql_contribution)
    {% if model.n_members == 1 %}
    from query_table(sums);
    {% else %}
    -- The members' trees add up on scales of their own, so the score is the prediction.
    from fql_private.rescaled_{{ id }}(sums, keep);
    {% endif %}
