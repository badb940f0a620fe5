-- What reaching a leaf adds to each feature's contribution. Each split on the way moves the expected score, and the move
-- is credited to the split's feature. That is worked out when the model is added: a leaf's path lists its last step on
-- each feature, and a step holds that feature's total. `leaves` names rows of a model's trees, each with the fql_leaf_index
-- of a leaf. A template, rendered for each model.
-- Grain: one row per input row of `leaves`, output of its tree and feature on the path.

create or replace macro fql_private.moves_{{ id }}(leaves) as table
    with fql_steps as (
        select
            *,
            -- Slicing the list would copy all of it for each row.
            fql_path[unnest(range(fql_path_start[fql_leaf_index], fql_path_start[fql_leaf_index + 1]))] as fql_step
        from query_table(leaves)
    )

    select
        *,
        fql_step_feature[fql_step] as fql_position,
        {% if outputs_per_tree > 1 %}
        unnest(range({{ outputs_per_tree }})) as fql_offset,
        fql_first_output + fql_offset as fql_output,
        fql_step_contribution[(fql_step - 1)::bigint * {{ outputs_per_tree }} + fql_offset + 1] as fql_contribution
        {% else %}
        fql_first_output as fql_output,
        fql_step_contribution[fql_step] as fql_contribution
        {% endif %}
    from fql_steps;
