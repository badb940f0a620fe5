-- The walk down trees that are written into the query, each as one CASE.

{% macro goes_right(f, boundary, codes) %}
coalesce({{ f.x }} > {{ boundary | double }}, {{ d.is_among(f.code, codes) if codes else "false" }})
{%- endmacro %}

-- The caller writes what a leaf gives. A comparison with NULL is not true, so a missing value takes the ELSE.
{% macro case(node, leaf) %}
{% if node.left is none %}
{{ leaf(node) }}
{%- else %}
{% set f = features[node.feature_position] %}
{% set left, right = case(node.left, leaf), case(node.right, leaf) %}
{% if f.is_category and not node.codes %}
{{ left if node.codes_go_right else right }}
{%- elif f.is_category %}
{% set listed, others = (right, left) if node.codes_go_right else (left, right) %}
case when {{ d.is_among(f.code, node.codes) }} then {{ listed }} else {{ others }} end
{%- elif f.scaler %}
case when case when fql_is_float_{{ f.scaler }} then {{ goes_right(f, node.float_boundary, node.float_codes) }}
{{- " " }}else {{ goes_right(f, node.boundary, node.codes) }} end then {{ right }} else {{ left }} end
{%- elif not node.codes %}
case when {{ f.x }} > {{ node.boundary | double }} then {{ right }} else {{ left }} end
{%- elif node.codes | length == (2 if f.placeholder else 1) %}
case when {{ f.x }} <= {{ node.boundary | double }} then {{ left }} else {{ right }} end
{%- else %}
case when {{ goes_right(f, node.boundary, node.codes) }} then {{ right }} else {{ left }} end
{%- endif %}
{% endif %}
{% endmacro %}

-- One sum of trees, in batches, since engines limit how deep an expression may be.
{% macro total(position) %}
{% macro value(leaf) %}{{ leaf.values[position] | double }}{% endmacro %}
fql_zero
        {% for batch in trees.feeding[position] | batch(32) %}
        + (
            {% for root in batch %}
            {{ "+ " if not loop.first }}{{ case(root, value) }}
            {% endfor %}
        )
        {% endfor %}
{% endmacro %}

-- The CTE fql_totals: one row per input row, with a column for each sum of trees.
{% macro totals() %}
{% set sums = [] %}
{% for _ in intercepts %}
{% set _ = sums.append(total(loop.index0)) %}
{% endfor %}
fql_totals as{{ d.planned_once }} (
{% call(source, walked) d.walking(sums) %}
    select
        {% for column in carried %}
        {{ column }},
        {% endfor %}
        {% for each in walked %}
        {{ each }} as fql_total_{{ loop.index0 }}{{ "," if not loop.last }}
        {% endfor %}
    from {{ source }}
{% endcall %}
)
{%- endmacro %}

-- The CTE fql_moves: what each leaf that a row reaches adds to each feature and sum, and a zero for every feature.
{% macro moves(columns) %}
{% macro number(leaf) %}{{ leaf.leaf_number }}{% endmacro %}
{% set leaves = ["fql_zero"] %}
{% for root in trees.roots %}
{% set _ = leaves.append("\n        " ~ case(root, number)) %}
{% endfor %}
fql_leaves as{{ d.planned_once }} (
{% call(source, walked) d.walking([d.array(leaves)]) %}
    {{ d.each_item(columns, source, walked[0], "fql_leaf") }}
{% endcall %}
),

fql_steps as (
    {{ d.each_integer(
        columns,
        "fql_leaves",
        d.item(d.integers(trees.first_moves[:-1]), "fql_leaf", "integer"),
        d.item(d.integers(trees.first_moves[1:]), "fql_leaf", "integer"),
        "fql_step"
    ) }}
),

fql_moves as (
    select
        {% for column in columns %}
        {{ column }},
        {% endfor %}
        {{ d.item(d.integers(trees.moves | map(attribute="feature")), "fql_step", "integer") }} as fql_feature,
        {% if intercepts | length > 1 %}
        {{ d.item(d.integers(trees.moves | map(attribute="sum")), "fql_step", "integer") }} as fql_sum,
        {% endif %}
        {{ d.item(d.doubles(trees.moves | map(attribute="size")), "fql_step", d.double_type) }} as fql_move
    from fql_steps
)
{%- endmacro %}
