-- The leaves that rows can reach when one feature at a time is free to change. At a split on such a feature, a detour
-- leaves the row's own path, and from there goes both ways at splits on that feature alone. `encoded` names the rows, as
-- encode.template.sql gives them, with a row_id. `features` names a relation with the position of each feature that may
-- change. A template, rendered for each model, which reads the lists that leaves.template.sql describes.
-- Grain: one row per input row, free feature and leaf of a detour, and one with a NULL `free` for each own leaf.

{% macro of_split(name, node) %}
{% if features | selectattr("scaler") | list %}
case when fql_is_float[fql_feature[{{ node }}]] then fql_float_{{ name }}[{{ node }}] else fql_{{ name }}[{{ node }}] end
{%- else %}
fql_{{ name }}[{{ node }}]
{%- endif %}
{% endmacro %}
{# The child on the row's own side, or on the other. A leaf stays where it is. #}
{% macro child(node, is_other) %}
case
    when {{ node }} < 0 then {{ node }}
    else fql_children[2 * {{ node }} - ({{ is_other }} <> coalesce(
        fql_numbers[fql_feature[{{ node }}]] <= {{ of_split("boundary", node) }},
        get_bit(fql_goes_right, {{ of_split("route", node) }} + fql_codes[fql_feature[{{ node }}]]) = 0
    ))::integer]
end
{%- endmacro %}
{% macro forks(node, free) %}
case
    when {{ node }} < 0 then false
    else coalesce({{ free }} = fql_feature[{{ node }}], fql_may_change[fql_feature[{{ node }}]])
end
{%- endmacro %}
{# A step of the query is three times as fast as one of a loop, but takes time to plan. So the query has a step for each
   of the upper levels, and a loop finishes the walks that go deeper. #}
{% set n_steps = [max_depth, 40] | min %}
create or replace macro fql_private.detours_{{ id }}(encoded, features) as table
    with fql_changeable as (
        select
            list_transform(range({{ features | length }}), lambda position: list_contains(f.positions, position) is true)
                as fql_may_change,
            (select max(len(fql_levels)) from fql_private.trees_{{ id }}) as fql_max_depth
        from (select list(distinct given.position) as positions from query_table(features) as given) as f
    ),

    fql_rows_to_walk as materialized (
        select row_id, fql_numbers, fql_codes, fql_is_float, fql_may_change, fql_max_depth
        from query_table(encoded)
        cross join fql_changeable
    ),

    fql_level_0 as (
        select
            *,
            fql_root as fql_node,
            null::smallint as fql_free
        from fql_rows_to_walk
        cross join fql_private.trees_{{ id }}
    ),

    {% for level in range(n_steps) %}
    fql_level_{{ level + 1 }} as (
        select * exclude (fql_is_other) replace (
            {{ child("fql_node", "fql_is_other") }} as fql_node,
            case when fql_is_other then fql_feature[fql_node] else fql_free end as fql_free
        )
        from (
            select
                *,
                unnest([[false], [false, true]][1 + ({{ forks("fql_node", "fql_free") }})::integer]) as fql_is_other
            from fql_level_{{ level }}
        )
    ),

    {% endfor %}
    fql_finished as (
        select
            row_id,
            fql_tree,
            fql_root_id,
            fql_leaf_node,
            {% if max_depth == n_steps %}
            { 'node': fql_node, 'free': fql_free } as fql_end
            {% else %}
            -- Every loop is equally long: before 2.0, DuckDB's list_reduce mixes up rows that finish at different times.
            unnest(case when fql_node < 0 then [{ 'node': fql_node, 'free': fql_free }] else list_reduce(
                list_transform(range(fql_max_depth - {{ n_steps }}), lambda _: []::struct(node integer, free smallint)[]),
                lambda walks, _: flatten([
                    list_transform(walks, lambda walk: { 'node': {{ child("walk.node", "false") }}, 'free': walk.free }),
                    list_transform(
                        list_filter(walks, lambda walk: {{ forks("walk.node", "walk.free") }}),
                        lambda walk: { 'node': {{ child("walk.node", "true") }}, 'free': fql_feature[walk.node] }
                    )
                ]),
                [{ 'node': fql_node, 'free': fql_free }]
            ) end) as fql_end
            {% endif %}
        from fql_level_{{ n_steps }}
    )

    select
        row_id,
        fql_tree as tree,
        fql_end.free::integer - 1 as free,
        fql_leaf_node[-fql_end.node] as leaf,
        fql_root_id + leaf as node_id
    from fql_finished;
