-- Contributions stretched so that they add up to one model's prediction. explanations/prediction_scale.py is the same
-- in Python. A template, rendered for each model.
-- Grain: that of fql.explain, with the columns of on_score_scale.template.sql.

create or replace macro fql_private.on_prediction_scale_{{ id }}(sums, method, keep := []::varchar[]) as table
    {% if model.link == "identity" %}
    select * from fql_private.on_score_scale_{{ id }}(sums, method, keep);
    {% else %}
    with fql_named as (
        select
            *,
            {{ outputs | map(attribute="baseline") | literals }}[fql_output + 1] as fql_baseline
        from fql_private.on_score_scale_{{ id }}(sums, method, keep)
    ),

    fql_scored as (
        select * from fql_private.over_row('fql_named', keep, 'fql_output', 'sum(contribution)', 'fql_score')
    ),

    {% if model.link == "softmax" %}
    -- A probability moves by its logarithmic mean times the move of its logarithm, which is the move of its score less a
    -- mean of all the classes' moves. So each feature gives some classes what it takes from the others.
    fql_sloped as (
        select
            * exclude (fql_scores),
            fql_baseline - fql_private.log_sum_exp({{ outputs | map(attribute="baseline") | literals }}) as fql_before,
            fql_private.logarithmic_mean(fql_before, fql_score - fql_private.log_sum_exp(fql_scores)) as fql_slope
        from fql_private.over_row('fql_scored', keep, 'feature', 'list(fql_score)', 'fql_scores')
    ),

    fql_weighed as (
        select * from fql_private.over_row('fql_sloped', keep, 'feature', 'sum(fql_slope)', 'fql_weight')
    ),

    fql_rescaled as (
        select
            * exclude (fql_before, fql_slope, fql_weight, fql_mean),
            fql_slope * (contribution - fql_mean) as fql_move,
            exp(fql_before) as fql_start
        from fql_private.over_row('fql_weighed', keep, 'feature', 'sum(contribution * fql_slope / fql_weight)', 'fql_mean')
    )
    {% else %}
    fql_rescaled as (
        select
            *,
            contribution * fql_private.link_slope('{{ model.link }}', fql_baseline, fql_score) as fql_move,
            fql_private.link('{{ model.link }}', fql_baseline) as fql_start
        from fql_scored
    )
    {% endif %}

    select
        * exclude (fql_baseline, fql_score, fql_move, fql_start) replace (
            case when feature = '(baseline)' then fql_start else fql_move end as contribution,
            '{{ "rescaled_target" if model.task == "regression" else "rescaled_probability" }}' as scale
        )
    from fql_rescaled;
    {% endif %}
