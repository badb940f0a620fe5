-- The made-up rows that this engine scores differently from forestql. There are none if all is well.

select
    row_key,
    output,
    score,
    expected_score,
    prediction,
    expected_prediction
from (
    select
        *,
        {% for name in ["score", "prediction"] %}
        case output
            {% for output in outputs %}
            when {{ output | literal }} then expected_{{ name }}_{{ loop.index0 }}
            {% endfor %}
        end as expected_{{ name }}{{ "," if not loop.last }}
        {% endfor %}
    from (
{{ predictions }}
    ) as fql_predictions
) as fql_compared
where not coalesce(
    abs(score - expected_score) <= 1e-9 * (1 + abs(expected_score))
    and abs(prediction - expected_prediction) <= 1e-9 * (1 + abs(expected_prediction)),
    false
)
