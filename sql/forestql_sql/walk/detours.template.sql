-- The leaves that rows can reach when one feature at a time is free to change. At a split on such a feature, a detour
-- leaves the row's own path, and from there goes both ways at splits on that feature alone. `encoded` names the rows, as
-- encode.template.sql gives them, with a row_id. `features` names a relation with the position of each feature that may
-- change. A template, rendered for each model, which reads the lists that leaves.template.sql describes.
-- Grain: one row per input row, free feature and leaf of a detour, and one with a NULL `free` for each own leaf.

{% set has_scalers = features | selectattr("scaler") | list %}
{% macro of_split(name) %}
{{ "case when c.is_float then s.float_{0} else s.{0} end".format(name) if has_scalers else "s." ~ name }}
{%- endmacro %}
{# A step is a split's place among those of all trees, or a leaf's node_id as a negative number. #}
{% macro step(place) %}
case when {{ place }} > 0 then fql_root_id + {{ place }} else -1 - fql_root_id - fql_leaf_node[-{{ place }}] end::integer
{%- endmacro %}
create or replace macro fql_private.detours_{{ id }}(encoded, features) as table
    with recursive fql_listed_splits as (
        select
            fql_root_id,
            fql_leaf_node,
            fql_children,
            fql_goes_right,
            unnest(range(1, len(fql_feature) + 1)) as place,
            unnest(fql_feature) - 1 as position,
            {% if has_scalers %}
            unnest(fql_float_boundary) as float_boundary,
            unnest(fql_float_route) as float_route,
            {% endif %}
            unnest(fql_boundary) as boundary,
            unnest(fql_route) as route
        from fql_private.trees_{{ id }}
    ),

    fql_splits as materialized (
        select
            * exclude (fql_root_id, fql_leaf_node, fql_children, place),
            {{ step("place") }} as step,
            {{ step("fql_children[2 * place - 1]") }} as left_step,
            {{ step("fql_children[2 * place]") }} as right_step,
            position in (select given.position from query_table(features) as given) as may_change
        from fql_listed_splits
    ),

    fql_cells as materialized (
        select
            row_id * {{ features | length }} + unnest(range({{ features | length }})) as cell,
            {% if has_scalers %}
            unnest(fql_is_float) as is_float,
            {% endif %}
            unnest(fql_numbers) as number,
            unnest(fql_codes) as code
        from query_table(encoded)
    ),

    fql_walks (row_id, tree, free, step) as (
        select row_id, fql_tree, null::smallint, {{ step("fql_root") }}
        from query_table(encoded)
        cross join fql_private.trees_{{ id }}
        union all
        select
            turn.row_id,
            turn.tree,
            case when way.is_own then turn.free else turn.position end,
            case when way.is_own = turn.goes_left then turn.left_step else turn.right_step end
        from (
            select
                here.row_id,
                here.tree,
                here.free,
                s.position,
                s.left_step,
                s.right_step,
                coalesce(here.free = s.position, s.may_change) as forks,
                coalesce(
                    c.number <= {{ of_split("boundary") }}, get_bit(s.fql_goes_right, {{ of_split("route") }} + c.code) = 0
                ) as goes_left
            from fql_walks as here
            inner join fql_splits as s on here.step = s.step
            inner join fql_cells as c on here.row_id * {{ features | length }} + s.position = c.cell
        ) as turn
        cross join (values (true), (false)) as way (is_own)
        where case when way.is_own then true else turn.forks end
    )

    select
        w.row_id,
        w.tree,
        w.free::integer as free,
        -1 - w.step as node_id,
        node_id - t.fql_root_id as leaf
    from fql_walks as w
    inner join fql_private.trees_{{ id }} as t on w.tree = t.fql_tree
    where w.step < 0;
