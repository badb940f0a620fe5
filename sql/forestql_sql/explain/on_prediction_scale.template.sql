-- Contributions that add up to one model's prediction. A template, rendered for each model.
-- Grain: that of fql.explain, with the columns of on_score_scale.template.sql.

create or replace macro fql_private.on_prediction_scale_{{ id }}(sums, method, keep := []::varchar[]) as table
    {% if prediction_scale == model.scale %}
    select * from fql_private.on_score_scale_{{ id }}(sums, method, keep);
    {% else %}
    with fql_rescaled as (
        select * from fql_private.rescaled_{{ id }}(sums, keep)
    )

    select
        * replace (
            case
                when feature = '(baseline)' then {{ prediction_baselines | literals }}[fql_output + 1]
                else contribution
            end as contribution,
            '{{ prediction_scale }}' as scale
        )
    from fql_private.on_score_scale_{{ id }}('fql_rescaled', method, keep);
    {% endif %}
