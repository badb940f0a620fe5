-- Exact SHAP values for one model, where a feature that is left out follows the training cover. A template, rendered for
-- each model. kernels/shap/path_dependent.py is the same in Python.
--
-- A leaf's path sets one condition on each of its features, as fql.paths lists them. A condition's `share` is the part of
-- the cover that meets it. Suppose that each feature is left out with chance t. The row then gets past a condition
--   that it fails, with chance t * share;
--   that it meets, with chance 1 - t * (1 - share).
-- The product of these is its chance of reaching the leaf. Knowing a feature for sure, rather than leaving it out, moves
-- that feature's chance by its `pull`: -share or 1 - share. The leaf's part in the feature's Shapley value is
--   the leaf's value * pull * the integral, over t from 0 to 1, of the product of the other features' chances.
-- That product is a polynomial in t, so Gauss-Legendre quadrature with one point for every two conditions is exact.
-- Grain: one row per input row, output and feature, as fql_private.with_values gives them.

{% set width = features | length + 1 %}
{% macro meets(prefix) %}
-- A number is compared with the limits of step s, and a code picks a bit.
coalesce(
    fql_numbers[f + 1] between {{ prefix }}_low[s] and {{ prefix }}_high[s],
    get_bit(fql_allowed_codes, {{ prefix }}_codes_start[s] + fql_codes[f + 1]) = 1
)
{%- endmacro %}
create or replace macro fql_private.shap_{{ id }}(encoded) as table
    {% if shap_error %}
    -- Raised when a query is bound. Without the parameter, it would be raised when the macro is created.
    select * from query(case when encoded is not null then error({{ ("forestql: " ~ shap_error) | literal }}) end);
    {% else %}
    with fql_trees as (
        select * replace (fql_allowed_codes::bit as fql_allowed_codes)
        from fql_private.trees_{{ id }}
        left join fql_private.conditions_{{ id }} using (fql_tree)
    ),

    -- Each condition is tested once, for all the leaves below its step. One that fails has a negative pull, which is -0.0
    -- if its share is 0, so signbit() tells the two kinds apart.
    fql_tested as (
        select
            *,
            list_transform(fql_step_feature, lambda f, s: case
                {% if features | selectattr("scaler") | list %}
                when case when fql_is_float[f + 1] then {{ meets("fql_float") }} else {{ meets("fql") }} end
                {% else %}
                when {{ meets("fql") }}
                {% endif %}
                    then 1 - fql_share[s]
                else -fql_share[s]
            end) as fql_step_pull
        from query_table(encoded)
        cross join fql_trees
    ),

    -- If a tree has several outputs, they share the work on a leaf that is worth 1, and their values come last.
    fql_leaves as (
        select
            *,
            unnest(range(1, len(fql_path_start))) as fql_leaf_index,
            {{ "1" if outputs_per_tree > 1 else "fql_leaf_value[fql_leaf_index]" }} as fql_worth
        from fql_tested
    ),

    fql_paths as (
        select
            *,
            -- Slicing the list would copy all of it for each row.
            list_transform(
                range(fql_path_start[fql_leaf_index], fql_path_start[fql_leaf_index + 1]), lambda i: fql_path[i]
            ) as fql_steps,
            list_transform(fql_steps, lambda s: fql_step_pull[s]) as fql_pulls
        from fql_leaves
        where fql_worth <> 0
    ),

    fql_factors as (
        select
            *,
            list_filter(fql_pulls, lambda pull: not signbit(pull)) as fql_met_pulls,
            len(fql_pulls) - len(fql_met_pulls) as fql_n_failed,
            abs(coalesce(list_product(list_filter(fql_pulls, lambda pull: signbit(pull))), 1)) as fql_failed_share
        from fql_paths
    ),

    -- One term for each point t: its weight, times what the leaf is worth, times the chance of reaching the leaf.
    fql_reached as (
        select
            *,
            list_transform(fql_points, lambda t, i: (
                fql_weights[i] * fql_worth * fql_failed_share * pow(t, fql_n_failed)
                * coalesce(list_product(list_transform(fql_met_pulls, lambda pull: 1 - t * pull)), 1)
            )) as fql_terms
        from fql_factors
        left join fql_private.quadrature_{{ id }} on fql_n_points = (len(fql_pulls) + 1) // 2
    ),

    -- Dividing by one condition's chance leaves the product of the others'. For a failed condition, pull / chance is
    -- -1 / t whatever its share, so all of a leaf's failed conditions get the same part.
    fql_blamed as (
        select
            *,
            -list_dot_product(fql_terms, list_transform(fql_points, lambda t: 1 / t)) as fql_failed_part
        from fql_reached
    ),

    fql_conditions as (
        select
            *,
            unnest(fql_steps) as fql_step,
            unnest(fql_pulls) as fql_pull
        from fql_blamed
    ),

    fql_parts as (
        select
            *,
            case
                when signbit(fql_pull) then fql_failed_part
                else fql_pull * list_dot_product(fql_terms, list_transform(fql_points, lambda t: 1 / (1 - t * fql_pull)))
            end as fql_part
        from fql_conditions
    ),

    fql_outputs as (
        select
            *,
            {% if outputs_per_tree > 1 %}
            unnest(range({{ outputs_per_tree }})) as fql_offset,
            fql_first_output + fql_offset as fql_output,
            fql_part * fql_leaf_value[(fql_leaf_index - 1) * {{ outputs_per_tree }} + fql_offset + 1] as fql_move
            {% else %}
            fql_first_output as fql_output,
            fql_part as fql_move
            {% endif %}
        from fql_parts
    ),

    fql_moves as (
        select
            columns(lambda name: fql_private.is_carried(name)),
            {{ "fql_output * %d + " % width if n_sums > 1 }}fql_step_feature[fql_step] as fql_term,
            sum(fql_move) * {{ model.tree_weight | literal }} as fql_contribution
        from fql_outputs
        group by all
    )

    select * from fql_private.with_values(encoded, 'fql_moves', {{ width }}, {{ n_sums }});
    {% endif %}
