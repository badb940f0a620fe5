-- The walk down trees that are in the published tables walk_splits and walk_values, with one join for each level.

-- A left join to a node's rows in a published table.
{% macro join(table, alias, node, depth=none) %}
{% set rows = "select * from %s where model_id = %s" % (published[table], model.model_id | literal) %}
{% if d.is_row_by_row %}
-- Only by the index. Anything else would read the whole table again for each row.
left join lateral ({{ rows }} and node_id = {{ node }} {{ d.fence }}) as {{ alias }} on true
{%- else %}
left join ({{ rows }}{{ " and depth = %d" % depth if depth is not none }}) as {{ alias }}
        on {{ node }} = {{ alias }}.node_id
{%- endif %}
{% endmacro %}

-- CTEs that end in fql_level_N, with one row per input row and tree. Its fql_node_1, fql_node_2 and so on are the nodes on
-- the row's path, and are NULL below its leaf.
{% macro levels(columns) %}
{% set columns = columns + ["fql_numbers", "fql_codes"] + (["fql_floats"] if scalers else []) %}
{% set position = "coalesce(s.feature_position, 0)" %}
{% macro by_precision(name) %}
{% if scalers %}
case when {{ d.item("r.fql_floats", position, "boolean") }} then s.float_{{ name }} else s.{{ name }} end
{%- else %}
s.{{ name }}
{%- endif %}
{% endmacro %}
fql_roots as (
    {{ d.each_item(columns + ["fql_zero"], "fql_rows", d.integers(root_ids), "fql_root") }}
),

fql_level_0 as (
    select {{ columns | join(", ") }}, fql_root + fql_zero as fql_node_0 from fql_roots
)
{%- for depth in range(max_depth) %},

fql_level_{{ depth + 1 }} as (
    select{{ d.small_side_hint("s") }}
        -- Not a star, which would double the passes that Spark's analyser needs.
        {{ columns | join(", ") }},
        {% for above in range(depth + 1) %}fql_node_{{ above }},{{ " " if not loop.last }}{% endfor %}

        -- No child has the id 0, which is what ClickHouse gives in place of NULL when a join finds nothing.
        nullif(case
            when coalesce(
                {{ d.item("r.fql_numbers", position, d.double_type) }} > {{ by_precision("boundary") }},
                ({{ portable("strpos(x, y)", x=by_precision("codes"), y=d.item("r.fql_codes", position, d.text_type)) }} > 0)
                = s.codes_go_right
            ) then s.right_id
            else s.left_id
        end, 0) as fql_node_{{ depth + 1 }}
    from fql_level_{{ depth }} as r
    {{ join("walk_splits", "s", "r.fql_node_%d" % depth, depth) }}
    {{ d.fence }}
)
{%- endfor %}
{% endmacro %}

-- As in inline_walk.template.sql.
{% macro totals() %}
{{ levels(carried) }},

fql_totals as (
    select
        {% for column in carried %}
        {{ column }},
        {% endfor %}
        {% for _ in intercepts %}
        sum(case when v.sum_position = {{ loop.index0 }} then v.value end) as fql_total_{{ loop.index0 }}
        {{- "," if not loop.last }}
        {% endfor %}
    from fql_level_{{ max_depth }} as r
    {% set leaf %}coalesce({% for depth in range(max_depth, -1, -1) %}r.fql_node_{{ depth }}, {% endfor %}-1){% endset %}
    {{ join("walk_values", "v", leaf) }}
    {{ "group by " ~ carried | join(", ") if carried }}
)
{%- endmacro %}

{% macro moves(columns) %}
{% set path = ["case when fql_node_0 = 0 then 0 end"] %}
{% for depth in range(max_depth) %}
{% set _ = path.append("fql_node_%d" % (depth + 1)) %}
{% endfor %}
{{ levels(columns) }},

fql_paths as (
    {{ d.each_item(columns, "fql_level_%d" % max_depth, d.array(path), "fql_node") }}
),

-- A negative number stands for a feature, and gives it a row even if no split moves it. One root brings them all.
{% set every_feature = d.integers(range(-(features | length + 1), 0)) %}
fql_steps as (
    {{ d.each_item(
        columns,
        "(select * from fql_paths where fql_node >= 0) as fql_visited",
        "case when fql_node = 0 then %s else %s end" % (every_feature, d.array(["fql_node"])),
        "fql_step"
    ) }}
),

fql_moves as (
    select
        {% for column in columns %}
        {{ column }},
        {% endfor %}
        case when r.fql_step < 0 then -1 - r.fql_step else v.feature_position end as fql_feature,
        coalesce(v.sum_position, 0) as fql_sum,
        coalesce(v.contribution, 0) as fql_move
    from fql_steps as r
    {{ join("walk_values", "v", "r.fql_step") }}
)
{%- endmacro %}
