-- The mean prediction when every row has one feature set to the same value, for each of some values: quantiles
-- of a number, labels of a category, and the gap if the rows have any.
-- Grain: one row for each output and value.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   feature: The column to set.
--   points: The most values to try, besides the gap.
-- Columns:
--   output: The class or target.
--   feature: The column that was set.
--   value: The number that it was set to. NULL for a category, and for the gap.
--   value_text: The label or date that it was set to. NULL for any other number, and for the gap.
--   score: The mean score, on the scale on which the trees add up.
--   prediction: The mean probability of the class, or the mean predicted target.
--   n_rows: Number of rows averaged.

create or replace macro fql.partial_dependence(model, rows, feature, points := 50) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over another macro: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', null::varchar)
    ),

    fql_tallies as materialized (
        select
            c.position,
            c.value + 0.0 as value,
            c.code,
            count(*) as n_rows
        from fql_cells as c
        where c.feature = feature
        group by all
    ),

    fql_asked as (
        select
            any_value(t.position) as position,
            sum(t.n_rows)::bigint as n_rows
        from fql_tallies as t
    ),

    fql_points as materialized (
        select
            g.*,
            l.label,
            row_number() over (order by g.value asc nulls last, nullif(g.code, -1) asc nulls last) as point
        from fql_private.grid(model, 'fql_tallies', greatest(points::bigint, 1)) as g
        left join fql.labels as l on l.model = model and l.feature = feature and g.code = l.code
    ),

    -- Where the prediction is the score, rows can be pooled at once. Otherwise each is a pool of its own.
    fql_arrivals as (
        select
            case when m.link = 'identity' then 0 else w.first_cell end as pool,
            w.node_id,
            count(*) * any_value(m.tree_weight) as weight
        from fql_private.detours(model, 'fql_cells', 'fql_asked') as w
        inner join fql.models as m on m.model = model
        group by all
    ),

    -- Leaves that ask the same of the feature are taken together. Those that ask nothing have a NULL path.
    fql_conditions as (
        select
            a.pool,
            v.output,
            p.low,
            p.high,
            p.allows_missing,
            p.allows_placeholder,
            s.labels,
            sum(a.weight * v.value) as total
        from fql_arrivals as a
        inner join fql.node_values as v on v.model = model and a.node_id = v.node_id
        left join fql_private.paths(model, fql_private.floats('fql_cells')) as p
            on p.feature = feature and v.tree = p.tree and v.node = p.leaf
        left join fql_private.label_sets as s on s.model = model and p.tree = s.tree and p.labels_node = s.node
        group by all
    ),

    fql_totals as (
        select
            c.pool,
            c.output,
            g.point,
            sum(c.total) filter (where case
                when c.allows_missing is null then true
                when g.code is null then g.value > c.low and g.value <= c.high
                when g.code = -1 then c.allows_missing
                when g.code = -2 then c.allows_placeholder
                else fql_private.has_label(c.labels, g.code)
            end) as total
        from fql_conditions as c
        cross join fql_points as g
        group by all
    ),

    fql_scores as (
        select
            t.pool,
            t.point,
            o.output,
            o.position,
            m.link,
            counted.n_rows,
            o.intercept + t.total / case when m.link = 'identity' then counted.n_rows else 1 end as score,
            max(score) over (partition by t.pool, t.point) as top_score
        from fql_totals as t
        inner join fql.outputs as o on o.model = model and t.output = o.output
        inner join fql.models as m on m.model = model
        cross join fql_asked as counted
    ),

    fql_predictions as (
        select
            s.*,
            fql_private.link(
                s.link, s.score, s.top_score + ln(sum(exp(s.score - s.top_score)) over (partition by s.pool, s.point))
            ) as prediction
        from fql_scores as s
    ),

    fql_curves as (
        select
            p.output,
            feature::varchar as fql_feature,
            g.value,
            g.label as value_text,
            avg(p.score) as score,
            avg(p.prediction) as prediction,
            p.n_rows
        from fql_predictions as p
        inner join fql_points as g on p.point = g.point
        group by p.position, p.output, g.point, g.value, g.label, p.n_rows
        order by p.position asc, g.point asc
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
    select * from fql_private.cells_guard(model, null::varchar, 'fql_cells')
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.model_error(model),
        fql_private.feature_error(model, feature, null),
        fql_private.count_error('points', points, 100000)
    ));
