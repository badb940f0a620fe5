-- One model's scores and predictions. A template, rendered for each model.
-- Grain: one row per input row and output, with the columns of fql.predict and then those to keep.

create or replace macro fql_private.scores_{{ id }}(encoded, keep := []::varchar[]) as table
    with fql_leaf_values as (
        {% if uses_masks %}
        select
            found.*,
            v.output_position as fql_output,
            v.value as fql_value
        from fql_private.leaves_{{ id }}(encoded) as found
        inner join fql.node_values as v on found.fql_node_id = v.node_id and v.model = {{ model.model | literal }}
        {% else %}
        select
            *,
            {% if outputs_per_tree > 1 %}
            unnest(range({{ outputs_per_tree }})::integer[]) as fql_output,
            fql_leaf_value[(fql_leaf_index - 1)::bigint * {{ outputs_per_tree }} + fql_output + 1] as fql_value
            {% else %}
            fql_first_output as fql_output,
            fql_leaf_value[fql_leaf_index] as fql_value
            {% endif %}
        from fql_private.leaves_{{ id }}(encoded)
        {% endif %}
    ),

    fql_totals as (
        select
            columns(lambda name: fql_private.is_carried(name)),
            fql_output,
            sum(fql_value) as fql_total
        from fql_leaf_values
        group by all
        -- Always true. A query that used no score would otherwise skip the checks of the rows.
        having count(fql_value) > 0
    ),

    fql_scored as (
        select
            * exclude (fql_total),
            -- Dividing last, as libraries do, makes 50 votes of 100 exactly a half.
            {{ outputs | map(attribute="intercept") | literals }}[fql_output + 1]
            + fql_total / {{ (1 / model.tree_weight) | round | literal }} as fql_score
        from fql_totals
    )

    select
        row_key,
        {{ outputs | map(attribute="output") | literals }}[fql_output + 1] as output,
        fql_score as score,
        {% if model.link == "softmax" %}
        exp(fql_score - fql_private.log_sum_exp(fql_scores)) as prediction,
        {% else %}
        fql_private.link('{{ model.link }}', fql_score) as prediction,
        {% endif %}
        {{ model.model | literal }} as model,
        '{{ id }}' as model_id,
        '{{ model.scale }}' as scale,
        {% if model.link == "softmax" %}
        * exclude (row_key, fql_spelling, fql_output, fql_score, fql_scores)
    from fql_private.over_row('fql_scored', keep, null, 'list(fql_score)', 'fql_scores');
        {% else %}
        * exclude (row_key, fql_spelling, fql_output, fql_score)
    from fql_scored;
    {% endif %}
