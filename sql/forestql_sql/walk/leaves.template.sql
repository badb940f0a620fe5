-- The leaf that each row reaches in each tree of one model. `encoded` names the rows, as encode.template.sql gives
-- them. A template, rendered for each model in one of two ways. kernels/walk.py is the same in Python.
-- Grain: one row per input row and tree, with the carried columns, fql_tree, fql_leaf and its fql_node_id. The walk down
-- lists also passes on the tree's row of lists, and fql_leaf_index, the leaf's index in them.

create or replace macro fql_private.leaves_{{ id }}(encoded) as table
    {% if uses_masks %}
    -- Leaf masks, for small trees on few features. Each feature's value falls in a bin, which has one integer per tree
    -- with a bit for each leaf that such a value allows. Only the row's own leaf is allowed by all the features.
    with fql_binned as (
        select
            *,
            list_transform(fql_cuts, lambda cuts, i: 1 + coalesce(
                fql_codes[i],
                -- A binary search for the number of cuts below the value.
                2 + list_reduce({{ search_steps | literals }}, lambda below, step: (
                    case when cuts[below + step] < fql_numbers[i] then below + step else below end
                ), 0)
            )) as fql_bins
        from query_table(encoded)
        cross join fql_private.masks_{{ id }}
    ),

    fql_found as (
        select
            columns(lambda name: fql_private.is_carried(name)),
            unnest(range({{ model.n_trees }})::integer[]) as fql_tree,
            unnest(fql_root_ids) as fql_root_id,
            fql_node_ids[unnest(fql_first_leaves) + bit_count((
                {% for f in features %}
                {{ "& " if not loop.first }}unnest(fql_masks_{{ loop.index }}[fql_bins[{{ loop.index }}]])
                {% endfor %}
            ) - 1)] as fql_node_id
        from fql_binned
    )

    select
        *,
        fql_node_id - fql_root_id as fql_leaf
    from fql_found;
    {% else %}
    -- A walk down lists, for any model. The lists hold a tree's splits, and fql_children has two entries for each:
    -- another split's place, or the negative of a leaf's. A number is compared with the boundary, and a code picks a bit.
    {% macro walk(boundary, route) %}
    -list_reduce(fql_levels, lambda n, _: case
        when n < 0 then n
        else fql_children[n + n - coalesce(
            fql_numbers[fql_feature[n]] <= {{ boundary }},
            get_bit(fql_goes_right, {{ route }} + fql_codes[fql_feature[n]]) = 0
        )::integer]
    end, fql_root)
    {%- endmacro %}
    with fql_found as (
        select
            *,
            {% if features | selectattr("scaler") | list %}
            case
                when fql_is_float is null then {{ walk("fql_boundary[n]", "fql_route[n]") }}
                else {{ walk(
                    "case when fql_is_float[fql_feature[n]] then fql_float_boundary[n] else fql_boundary[n] end",
                    "case when fql_is_float[fql_feature[n]] then fql_float_route[n] else fql_route[n] end"
                ) }}
            end as fql_leaf_index
            {% else %}
            {{ walk("fql_boundary[n]", "fql_route[n]") }} as fql_leaf_index
            {% endif %}
        from query_table(encoded)
        cross join fql_private.trees_{{ id }}
    )

    select
        *,
        fql_leaf_node[fql_leaf_index] as fql_leaf,
        -- xor() hides the range of the ids. Knowing it, DuckDB would filter on it before a join, by walking twice.
        xor(fql_root_id + fql_leaf_node[fql_leaf_index], 0) as fql_node_id
    from fql_found;
    {% endif %}
