-- One model's scores and predictions, from its sums of trees. `sums` names a relation such as sums.template.sql gives.
-- A template, rendered for each model.
-- Grain: one row per input row and output, with the carried columns, fql_output, fql_score and fql_prediction.

{% from "link_steps" import link_steps with context %}
create or replace macro fql_private.linked_{{ id }}(sums, keep := []::varchar[]) as table
    with fql_step_0 as (
        select
            *,
            fql_score as fql_x
        from query_table(sums)
    )
    {{ link_steps(steps, moves=false) }}

    select
        columns(lambda name: fql_private.is_carried(name)),
        fql_output,
        {{ "fql_score" if model.n_members == 1 else "fql_x" }} as fql_score,
        fql_x as fql_prediction
    from fql_step_{{ steps | length }};
