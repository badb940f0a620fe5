-- As fql.predict.

{% extends "query" %}
{% set computed = {"fql_output": "integer", "fql_score": d.double_type, "fql_prediction": d.double_type} %}
{% set n_results = outputs | length %}

{% block steps %}
{% import "inline_walk" if trees else "table_walk" as walk with context %}
{% import "link" as link with context %}
{% import "parts" as parts with context %}
{{ walk.totals() }},

fql_linked_0 as (
    select
        {% for column in carried %}
        {{ column }},
        {% endfor %}
        {% for intercept in intercepts %}
        -- Dividing last, as libraries do, makes 50 votes of 100 exactly a half.
        {{ intercept | double }} + fql_total_{{ loop.index0 }} / {{ divisor | double }} as fql_x0_{{ loop.index0 }}
        {{- "," if not loop.last }}
        {% endfor %}
    from fql_totals
    {{ d.fence }}
),

{% set scores = parts.numbered("fql_x%d" % (link_steps | length if is_pooled else 0), outputs | length).split() %}
{{ link.steps(carried + ([] if is_pooled else scores), with_moves=false) }}
{{ parts.each_output(carried, "fql_linked_%d" % link_steps | length, {
    "fql_score": scores, "fql_prediction": parts.numbered("fql_x%d" % link_steps | length, outputs | length).split()
}) }}
{% endblock %}

{% block columns %}
    {{ d.item(d.array(outputs | map("literal")), "fql_output", d.text_type) }} as output,
    fql_score as score,
    fql_prediction as prediction,
    {{ model.model | text }} as model,
    {{ model.model_id | text }} as model_id,
    {{ model.scale | text }} as scale
{% endblock %}
