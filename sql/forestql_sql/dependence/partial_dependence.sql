-- The mean prediction when one feature is set to the same value in every row. The values tried are the quantiles of a
-- numeric feature or the labels of a categorical one, plus a missing value if the rows have any.
-- Grain: one row per output and value.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   feature: The name of the feature to set.
--   points: The maximum number of values to try, not counting the missing value.
-- Columns:
--   output: The class or target.
--   feature: The feature that was set.
--   value: The number that the feature was set to. NULL for a label or a missing value.
--   value_text: The label or date that the feature was set to. NULL for any other number, and for a missing value.
--   score: The mean score, on the scale on which the trees add up.
--   prediction: The mean probability of the class, or the mean predicted target.
--   n_rows: The number of rows averaged.

create or replace macro fql.partial_dependence(model, rows, feature, points := 50) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_errors as materialized (
        select * from fql_private.guard(fql_private.feature_error(model, feature, null))
    ),

    fql_encoded as materialized (
        select * rename (row_key as row_id)
        from
            fql_private.encoded(
                model, 'fql_rows', 'fql_no_rows', null, null, fql_private.count_error('points', points, 100000)
            )
        where not exists (select 1 from fql_errors)
    ),

    fql_tallies as materialized (
        select
            v.position,
            v.value + 0.0 as value,
            v.code,
            count(*) as n_rows
        from fql_private.feature_values('fql_encoded') as v
        inner join fql.features as f on f.model = model and f.feature = feature and v.position = f.position
        group by all
    ),

    fql_varied_feature as (
        select
            any_value(t.position) as position,
            sum(t.n_rows)::bigint as n_rows
        from fql_tallies as t
    ),

    fql_points as materialized (
        select
            g.*,
            l.label,
            row_number() over (
                order by g.value asc nulls last, g.code = fql_private.missing_code() asc, g.code asc
            ) as point
        from fql_private.grid(model, 'fql_tallies', greatest(points::bigint, 1)) as g
        left join fql.labels as l
            on l.model = model and l.feature = feature and g.code = l.code + fql_private.first_label_code()
    ),

    -- If derived features are computed from this one, every row is scored again at every point.
    fql_input_points as materialized (
        select
            g.position,
            g.value,
            g.label as value_text,
            g.point as value_index
        from fql_points as g
        inner join fql.features as f on f.model = model and g.position = f.position
        where f.is_input
    ),

    -- Where the prediction is the score, rows can be pooled at once. Otherwise each is a pool of its own.
    fql_leaf_weights as (
        select
            case when m.link = 'identity' then 0 else w.row_id end as pool,
            w.node_id,
            count(*) * any_value(m.tree_weight) as weight
        from query(fql_private.call(model, 'detours', ['fql_encoded', 'fql_varied_feature'])) as w
        inner join fql.models as m on m.model = model
        group by all
    ),

    -- Leaves with the same condition on the feature are grouped. Those with no condition on it have a NULL path.
    fql_conditions as (
        select
            a.pool,
            t.first_sum + v.output_position as sum_position,
            p.low,
            p.high,
            p.allows_missing,
            p.allows_placeholder,
            s.labels,
            sum(a.weight * v.value) as total
        from fql_leaf_weights as a
        inner join fql.node_values as v on v.model = model and a.node_id = v.node_id
        inner join fql_private.first_sums(model) as t on v.tree = t.tree
        left join fql_private.paths(model, fql_private.floats('fql_encoded')) as p
            on p.feature = feature and v.tree = p.tree and v.node = p.leaf
        left join fql_private.label_sets as s on s.model = model and p.tree = s.tree and p.labels_node = s.node
        group by all
    ),

    fql_totals as (
        select
            c.pool,
            c.sum_position,
            g.point,
            sum(c.total) filter (where case
                when c.allows_missing is null then true
                else fql_private.meets(g.value, g.code, c.low, c.high, c.allows_missing, c.allows_placeholder, c.labels)
            end) as total
        from fql_conditions as c
        cross join fql_points as g
        group by all
    ),

    fql_point_sums as (
        select
            t.pool as row_key,
            t.point as fql_spelling,  -- With the key, it tells the cases apart.
            t.sum_position as fql_output,
            o.intercept + t.total / case when m.link = 'identity' then counted.n_rows else 1 end as fql_score
        from fql_totals as t
        inner join fql_private.sum_positions(model) as o on t.sum_position = o.sum_position
        inner join fql.models as m on m.model = model
        cross join fql_varied_feature as counted
        where not exists (select 1 from fql_input_points)
        union all
        select * from query(fql_private.call(model, 'varied', ['fql_encoded', 'fql_input_points']))
    ),

    fql_curves as (
        select
            o.output,
            feature::varchar as fql_feature,
            g.value,
            g.label as value_text,
            avg(p.fql_score) as score,
            avg(p.fql_prediction) as prediction,
            counted.n_rows
        from query(fql_private.call(model, 'linked', ['fql_point_sums'])) as p
        inner join fql_points as g on p.fql_spelling = g.point
        inner join fql.outputs as o on o.model = model and p.fql_output = o.position
        cross join fql_varied_feature as counted
        group by o.position, o.output, g.point, g.value, g.label, counted.n_rows
        order by o.position asc, g.point asc
    )

    select
        c.output,
        c.fql_feature as feature,
        c.value,
        coalesce(c.value_text, (
            select fql_private.number_text(c.value, f.value_type, f.time_unit) from fql.features as f
            where f.model = model and f.feature = c.fql_feature and f.value_type = 'timestamp'
        )) as value_text,
        c.score,
        c.prediction,
        c.n_rows
    from fql_curves as c
    union all by name
    select * from fql_errors;
