-- One model's sums of trees, with their intercepts. A template, rendered for each model.
-- Grain: one row per input row, member and output, with the carried columns, the sum's position as fql_output, and the
-- sum as fql_score.

create or replace macro fql_private.sums_{{ id }}(encoded) as table
    with fql_leaf_values as (
        {% if uses_masks %}
        select
            found.*,
            {% if model.n_members > 1 %}
            {{ member_starts | literals }}[found.fql_tree + 1] +
            {% endif %}
            v.output_position as fql_output,
            v.value as fql_value
        from fql_private.leaves_{{ id }}(encoded) as found
        inner join fql.node_values as v on found.fql_node_id = v.node_id and v.model = {{ model.model | literal }}
        {% else %}
        select
            *,
            {% if outputs_per_tree > 1 %}
            unnest(range({{ outputs_per_tree }})::integer[]) as fql_offset,
            fql_first_output + fql_offset as fql_output,
            fql_leaf_value[(fql_leaf_index - 1)::bigint * {{ outputs_per_tree }} + fql_offset + 1] as fql_value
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
    )

    select
        * exclude (fql_total),
        -- Dividing last, as libraries do, makes 50 votes of 100 exactly a half.
        {{ intercepts | literals }}[fql_output + 1] + fql_total / {{ (1 / model.tree_weight) | round | literal }} as fql_score
    from fql_totals;
