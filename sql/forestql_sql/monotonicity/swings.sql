-- How far each row's prediction rises, and how far it falls, between any two values of a feature, from the lower to the
-- higher. A swing of under a millionth of the prediction is 0, since a library that adds in float32 might not show it.
-- `encoded` names the rows, with a row_id, and `tried` their values. kernels/swings.py is the same in Python, where one
-- row of the result stands for many input rows.
-- Grain: one row per input row, feature, output and direction.

create or replace macro fql_private.swings(model, encoded, tried) as table
    with fql_own_sums as materialized (
        select * from fql_private.own_sums(model, encoded)
    ),

    fql_stretch_sums as materialized (
        select * from fql_private.stretch_sums(model, encoded, 'fql_own_sums', tried)
    ),

    fql_ends as (
        select
            p.row_id,
            unnest([p.low, p.high]) as value_index,
            p.fql_output as output_position,
            p.fql_prediction as prediction
        from query(fql_private.call(model, 'linked', ['fql_stretch_sums'])) as p
    ),

    -- Counting in whole units makes predictions that differ only by rounding equal.
    fql_levels as (
        select
            e.*,
            t.position,
            t.value,
            d.direction,
            d.direction * round(e.prediction / greatest(
                1e-9 * max(abs(e.prediction)) over (partition by e.row_id, t.position, e.output_position), 1e-15
            )) as level
        from fql_ends as e
        inner join query_table(tried) as t on e.value_index = t.value_index
        cross join (values (1), (-1)) as d (direction)
    ),

    fql_climbs as (
        select
            l.*,
            max({ 'depth': -l.level, 'value': l.value, 'prediction': l.prediction }) over (
                partition by l.row_id, l.position, l.output_position, l.direction
                order by l.value asc rows unbounded preceding
            ) as foot
        from fql_levels as l
    ),

    fql_largest as (
        select
            c.row_id,
            c.position,
            c.output_position,
            c.direction,
            max({
                'height': c.level + c.foot.depth,
                'earliness': -c.value,
                'value_from': c.foot.value,
                'size': abs(c.prediction - c.foot.prediction)
            }) as swing
        from fql_climbs as c
        group by all
    )

    select
        l.* exclude (swing),
        case when l.swing.height > 1000 then l.swing.size else 0 end as size,
        l.swing.value_from,
        0 - l.swing.earliness as value_to,
        (l.swing.height > 1000)::integer as n_moved,
        case when l.swing.height > 1000 then l.swing.size else 0 end as total_size
    from fql_largest as l;
