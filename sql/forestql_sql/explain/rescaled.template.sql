-- Contributions to one model's sums of trees, stretched so that they add up to its prediction. `sums` names a relation
-- such as fql_private.with_values gives. A template, rendered for each model.
-- Grain: one row per input row, output and feature, with the same columns.

{% from "link_steps" import link_steps, own with context %}
create or replace macro fql_private.rescaled_{{ id }}(sums, keep := []::varchar[]) as table
    with fql_step_0 as (
        select
            * exclude (fql_total),
            {{ own(sum_baselines) }} + fql_total as fql_x
        from fql_private.over_row(sums, keep, 'fql_output', 'sum(fql_contribution)', 'fql_total')
    )
    {{ link_steps(steps, moves=true) }}

    select * exclude (fql_x) from fql_step_{{ steps | length }};
