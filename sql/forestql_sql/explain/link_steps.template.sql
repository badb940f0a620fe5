-- The steps of a model's link, as CTEs for other templates to use. model/links.py is the same in Python, and
-- store/link_context.py describes `steps`.
--
-- They start from fql_step_0, in which fql_output is the position of a sum of trees and fql_x is that sum. They end in
-- the CTE fql_step_N, for N steps, in which fql_output is the position of an output and fql_x is its prediction. With
-- `moves`, there is a row for each feature, whose fql_contribution is stretched along with fql_x.

{# A row's own entry in a list by position. #}
{% macro own(values) %}
{% if values | unique | list | length == 1 %}({{ values[0] | literal }})
{%- else %}{{ values | literals }}[fql_output + 1]
{%- endif %}
{% endmacro %}

{# The caller's expression for the function of a row's own term. #}
{% macro by_function(step) %}
{% set functions = step.function | unique | list %}
{% if functions | length == 1 %}
{{ caller(functions[0]) }}
{%- else %}
case {{ own(step.function) }}
    {% for function in functions %}
    when '{{ function }}' then {{ caller(function) }}
    {% endfor %}
end
{%- endif %}
{% endmacro %}

{% macro result(step) %}
{% call(function) by_function(step) %}
{% if function == "softmax" %}
exp(fql_x - fql_private.log_sum_exp(fql_xs))
{% elif function == "normalize" %}
case when list_sum(fql_xs) > 1e-13 then fql_x / list_sum(fql_xs) else 1 / len(fql_xs) end
{% elif function == "curve" %}
fql_private.between_knots(
    fql_x, fql_knot_xs[fql_knot], fql_knot_xs[fql_knot + 1], fql_knot_ys[fql_knot], fql_knot_ys[fql_knot + 1]
)
{% elif function in ["log", "logit"] %}
fql_private.clipped_link('{{ function }}', fql_x, {{ own(step.epsilon) }})
{% else %}
fql_private.link('{{ function }}', fql_x)
{% endif %}
{% endcall %}
{% endmacro %}

{% macro slope(step) %}
{% set before = own(step.before) %}
{% call(function) by_function(step) %}
{% if function == "identity" %}
1
{% elif function == "softmax" %}
fql_private.logarithmic_mean({{ before }} - {{ own(step.total_before) }}, fql_x - fql_private.log_sum_exp(fql_xs))
{% elif function == "normalize" %}
{% set totals = own(step.total_before) ~ " + list_sum(fql_xs)" %}
case when {{ totals }} > 1e-13 then 2 / ({{ totals }}) else 0 end
{% elif function in ["log", "logit", "curve"] %}
case
    when abs(fql_x - {{ before }}) > 1e-9 then (fql_y - {{ own(step.result_before) }}) / (fql_x - {{ before }})
    else {{ own(step.tangent) }}
end
{% else %}
fql_private.link_slope('{{ function }}', {{ before }}, fql_x)
{% endif %}
{% endcall %}
{% endmacro %}

{# A row's part in making up for what a feature gives to all of its classes. #}
{% macro share(step) %}
{% call(function) by_function(step) %}
{{ {"softmax": "fql_slope", "normalize": "fql_y + " ~ own(step.result_before)}.get(function, "null") }}
{% endcall %}
{% endmacro %}

{% macro link_steps(steps, moves) %}
{% for step in steps %}
{% set n = loop.index %}
{% set has_curve = "curve" in step.function %}
{% set has_groups = step.is_joint and step.group | unique | list | length > 1 %}
{% set together = ("list_append(keep, 'fql_group')" if has_groups else "keep") ~ (", 'fql_position'" if moves else ", null") %}
, fql_inputs_{{ n }} as (
    select
        *
        {% if step.is_scaled %}
        replace (
            fql_x * {{ own(step.factor) }} + {{ own(step.shift) }} as fql_x
            {% if moves %}, fql_contribution * {{ own(step.factor) }} as fql_contribution{% endif %}
        )
        {% endif %}
        {% if has_groups %}, {{ own(step.group) }} as fql_group{% endif %}

    from fql_step_{{ n - 1 }}
),

fql_results_{{ n }} as (
    select
        *{{ " exclude (fql_knot_xs, fql_knot_ys)" if has_curve }},
        {% if has_curve %}
        -- A binary search for the last knot that starts a line and is not above fql_x.
        list_reduce({{ step.search_steps | literals }}, lambda knot, step: case
            when knot + step < {{ own(step.last_knot) }} and fql_knot_xs[knot + step] <= fql_x then knot + step
            else knot
        end, {{ own(step.first_knot) }}) as fql_knot,
        {% endif %}
        {{ result(step) }} as fql_y
    {% if step.is_joint %}
    from fql_private.over_row('fql_inputs_{{ n }}', {{ together }}, 'list(fql_x)', 'fql_xs')
    {% else %}
    from fql_inputs_{{ n }}
    {% endif %}
    {% if has_curve %}
    cross join fql_private.knots_{{ id }}
    {% endif %}
),

{% if moves %}
fql_slopes_{{ n }} as (
    select
        *,
        {{ slope(step) }} as fql_slope
        {% if step.is_joint %}, {{ share(step) }} as fql_share{% endif %}

    from fql_results_{{ n }}
),

{% if step.is_joint %}
fql_shares_{{ n }} as (
    select * from fql_private.over_row('fql_slopes_{{ n }}', {{ together }}, 'sum(fql_share)', 'fql_all_shares')
),

fql_moves_{{ n }} as (
    select
        *,
        fql_contribution * fql_slope - coalesce(fql_share / fql_all_shares * fql_given, 0) as fql_move
    from fql_private.over_row('fql_shares_{{ n }}', {{ together }}, 'sum(fql_contribution * fql_slope)', 'fql_given')
),
{% else %}
fql_moves_{{ n }} as (
    select *, fql_contribution * fql_slope as fql_move from fql_slopes_{{ n }}
),
{% endif %}
{% endif %}

{% set total = "sum" if step.pools else "" %}
{% set weight = " * " ~ own(step.weight) if step.is_weighted else "" %}
fql_step_{{ n }} as (
    select
        columns(lambda name: fql_private.is_carried(name)),
        {{ own(step.next_position) if step.pools else "fql_output" }} as fql_output,
        {% if moves %}
        fql_position,
        {% for name in ["fql_value", "fql_text", "fql_code"] %}
        {{ "any_value" if step.pools }}({{ name }}) as {{ name }},
        {% endfor %}
        {{ total }}(fql_move{{ weight }}) as fql_contribution,
        {% elif model.n_members == 1 %}
        fql_score,
        {% endif %}
        {{ total }}(fql_y{{ weight }}) as fql_x
    from fql_{{ "moves" if moves else "results" }}_{{ n }}
    {% if step.pools %}
    group by all
    {% endif %}
)
{% endfor %}
{% endmacro %}
