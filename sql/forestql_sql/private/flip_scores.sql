-- A row's scores for each stretch of values, from place `low` to place `high`, over which they are constant.
-- A stretch also ends at the row's own value, so its nearest value is always one of its two ends.
-- Grain: one row for each row, free feature, stretch and output.

create or replace macro fql_private.flip_scores(model, cells, tried) as table
    with fql_sums as materialized (
        select
            w.* exclude (change),
            sum(w.change) as change
        from fql_private.flip_walk(model, cells, tried) as w
        group by all
    ),

    fql_ordinary as (
        select * from query_table(tried) as t
        where t.code is null
    ),

    fql_events as (
        select
            s.first_cell,
            s.free,
            unnest([s.low, s.high]) as place,
            s.output_position,
            unnest([s.change, -s.change]) as change
        from fql_sums as s
        union all by name
        select
            c.cell_id - c.position as first_cell,
            c.position as free,
            t.place + 1 as place
        from query_table(cells) as c
        asof inner join fql_ordinary as t on c.position = t.position and c.value >= t.value
    ),

    fql_jumps as (
        select
            e.first_cell,
            e.free,
            e.place,
            o.output,
            o.baseline,
            m.tree_weight * sum(case when e.output_position = o.position then e.change else 0 end) as jump
        from fql_events as e
        inner join fql.outputs as o on o.model = model
        inner join fql.models as m on m.model = model
        group by e.first_cell, e.free, e.place, o.output, o.baseline, m.tree_weight
    )

    select
        j.first_cell,
        j.place as low,
        lead(j.place) over along - 1 as high,
        j.output,
        j.baseline + sum(j.jump) over along as score
    from fql_jumps as j
    window along as (partition by j.first_cell, j.free, j.output order by j.place)
    qualify high is not null;
