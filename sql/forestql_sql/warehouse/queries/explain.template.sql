-- As fql.explain, by the path method. The baseline is one more feature, at the position after the last.

{% extends "query" %}
{% set computed = {
    "fql_output": "integer", "fql_feature": "integer", "fql_value": d.double_type, "fql_text": d.text_type,
    "fql_unseen": "boolean", "fql_contribution": d.double_type
} %}
{% set n_results = feature_names | length * outputs | length %}

{% block steps %}
{% import "inline_walk" if trees else "table_walk" as walk with context %}
{% import "link" as link with context %}
{% import "parts" as parts with context %}
{% set shown = ["fql_value", "fql_text", "fql_unseen"] %}
{% set cell = carried + ["fql_feature"] + shown %}
-- Where rows go through together, each move brings its row's value along, which saves reading the table twice.
{% set group = ["fql_feature"] if d.is_row_by_row else cell %}
{% set lookups %}
        {{ d.item("fql_values", "fql_feature", d.double_type) }} as fql_value,
        {% if has_texts %}
        {{ d.item("fql_texts", "fql_feature", d.text_type) }} as fql_text,
        {{ d.item("fql_unseens", "fql_feature", "boolean") }} as fql_unseen
        {% else %}
        cast(null as {{ d.text_type }}) as fql_text,
        false as fql_unseen
        {% endif %}
{% endset %}
{{ walk.moves(carried + ([] if d.is_row_by_row else ["fql_values"] + (["fql_texts", "fql_unseens"] if has_texts else []))) }},

fql_summed as (
    select
        {{ group | join(", ") }},
        {{ "fql_sum," if intercepts | length > 1 }}
        sum(fql_move) as fql_move0_0
    {% if d.is_row_by_row %}
    from fql_moves
    {% else %}
    from (select *, {{ lookups | trim }} from fql_moves) as fql_described
    {% endif %}
    group by {{ group | join(", ") }}{{ ", fql_sum" if intercepts | length > 1 }}
),

fql_cells as (
    select
        fql_wide.*
        {% if d.is_row_by_row %}
        , {{ lookups | trim }}
        {% endif %}
    {% if intercepts | length > 1 %}
    from (
        select
            {{ group | join(", ") }}
            {% for _ in intercepts %}
            , sum(case when fql_sum = {{ loop.index0 }} then fql_added else 0 end) as fql_move0_{{ loop.index0 }}
            {% endfor %}
        from (select {{ group | join(", ") }}, fql_sum, fql_move0_0 as fql_added from fql_summed) as fql_long
        group by {{ group | join(", ") }}
    ) as fql_wide
    {% else %}
    from fql_summed as fql_wide
    {% endif %}
    {{ "cross join fql_rows" if d.is_row_by_row }}
),

fql_linked_0 as (
    select
        *
        {% for baseline in sum_baselines if link_steps %}
        , {{ baseline | double }} + sum(fql_move0_{{ loop.index0 }}) over (
            {{- "partition by " ~ (carried if d.partitions_by_floats else ["row_key"]) | join(", ") if carried -}}
        ) as fql_x0_{{ loop.index0 }}
        {% endfor %}
    from fql_cells
    {{ d.fence }}
),

{{ link.steps(cell, with_moves=true) }}
{{ parts.each_output(cell, "fql_linked_%d" % link_steps | length, {
    "fql_contribution": parts.numbered("fql_move%d" % link_steps | length, outputs | length).split()
}) }}
{% endblock %}

{% block columns %}
    {{ d.item(d.array(outputs | map("literal")), "fql_output", d.text_type) }} as output,
    {{ d.item(d.array(feature_names | map("literal")), "fql_feature", d.text_type) }} as feature,
    fql_value as value,
    fql_text as value_text,
    case
        when fql_feature < {{ features | length }} then fql_contribution
        else {{ d.item(d.doubles(baselines), "fql_output", d.double_type) }}
    end as contribution,
    {{ d.boolean("fql_unseen") }} as is_unseen,
    {{ model.model | text }} as model,
    {{ model.model_id | text }} as model_id,
    {{ "path" | text }} as method,
    {{ scale | text }} as scale
{% endblock %}
