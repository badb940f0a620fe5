-- The leaves that rows can reach when one feature at a time is free to change. At a split on such a feature, a detour
-- leaves the row's own path, and from there goes both ways at splits on that feature alone. `encoded` names the rows, as
-- encode.template.sql gives them, with a row_id. `features` names a relation with the position of each feature that may
-- change. A template, rendered for each model, which reads the lists that leaves.template.sql describes.
-- Grain: one row per input row, free feature and leaf of a detour, and one with a NULL `free` for each own leaf.

{% macro for_split(name) %}
{% if features | selectattr("scaler") | list %}
case when fql_is_float[fql_feature[walk.node]] then fql_float_{{ name }}[walk.node] else fql_{{ name }}[walk.node] end
{%- else %}
fql_{{ name }}[walk.node]
{%- endif %}
{% endmacro %}
{% set goes_left %}
coalesce(
    fql_numbers[fql_feature[walk.node]] <= {{ for_split("boundary") }},
    get_bit(fql_goes_right, {{ for_split("route") }} + fql_codes[fql_feature[walk.node]]) = 0
)::integer
{%- endset %}
create or replace macro fql_private.detours_{{ id }}(encoded, features) as table
    with fql_changeable as (
        select list_transform(range({{ features | length }}), lambda position: list_contains(f.positions, position)) as fql_may_change
        from (select list(distinct given.position) as positions from query_table(features) as given) as f
    ),

    fql_rows_to_walk as materialized (
        select
            row_id,
            fql_numbers,
            fql_codes,
            fql_is_float,
            fql_may_change
        from query_table(encoded)
        cross join fql_changeable
    ),

    -- At each level, every walk takes the row's own side, and those that fork also start a walk on the other side.
    fql_walked as (
        select
            row_id,
            fql_tree as tree,
            fql_root_id,
            list_transform(
                list_reduce(
                    list_transform(fql_levels, lambda _: []::struct(node integer, free integer)[]),
                    lambda walks, _: list_concat(
                        list_transform(walks, lambda walk: {
                            'node': case when walk.node < 0 then walk.node else fql_children[2 * walk.node - {{ goes_left }}] end,
                            'free': walk.free
                        }),
                        list_transform(
                            list_filter(walks, lambda walk: case
                                when walk.node > 0
                                    then coalesce(walk.free + 1 = fql_feature[walk.node], fql_may_change[fql_feature[walk.node]])
                            end),
                            lambda walk: {
                                'node': fql_children[2 * walk.node - 1 + {{ goes_left }}],
                                'free': fql_feature[walk.node]::integer - 1
                            }
                        )
                    ),
                    [{ 'node': fql_root, 'free': null::integer }]
                ),
                lambda walk: { 'leaf': fql_leaf_node[-walk.node], 'free': walk.free }
            ) as fql_ends
        from fql_rows_to_walk
        cross join fql_private.trees_{{ id }}
    )

    select
        row_id,
        tree,
        fql_end.free,
        fql_end.leaf,
        fql_root_id + fql_end.leaf as node_id
    from (select * exclude (fql_ends), unnest(fql_ends) as fql_end from fql_walked);
