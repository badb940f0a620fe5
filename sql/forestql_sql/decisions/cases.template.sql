-- The scores that fql_private.decisions takes, from one model's sums of trees. `sums` names a relation with row_key,
-- fql_spelling, fql_output and fql_score, whose key tells the cases apart. A template, rendered for each model.
-- Grain: one row per case and output.

create or replace macro fql_private.cases_{{ id }}(sums) as table
    select
        row_key as case_id,
        {{ outputs | map(attribute="output") | literals }}[fql_output + 1] as output,
        {% if model.link == "composite" %}
        fql_prediction as score
    from fql_private.linked_{{ id }}(sums);
        {% else %}
        fql_score as score
    from query_table(sums);
    {% endif %}
