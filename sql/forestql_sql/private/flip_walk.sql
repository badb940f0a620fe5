-- Rows down the trees with one feature free. A walk carries the places, from `low` up to but not including `high`,
-- of the fql_private.flip_values that get this far, and divides them at each split on its feature. Each label walks
-- alone. `cells` and `tried` name the rows' fql_private.cells and those values.
-- Grain: one row for each row, free feature, output and node visited.

create or replace macro fql_private.flip_walk(model, cells, tried) as table
    with recursive fql_merged as (
        -- Values and splits in one order, since DuckDB refuses an ASOF join here.
        select
            t.position as feature_position,
            t.value as boundary,
            t.place
        from query_table(tried) as t
        where t.code is null
        union all by name
        select * from fql_private.stored_steps as s
        where s.model = model
    ),

    fql_splits as materialized (
        select
            m.*,
            coalesce(max(m.place) over (partition by m.feature_position order by m.boundary) + 1, 0) as first_right
        from fql_merged as m
        qualify m.step is not null
    ),

    fql_starts as (
        select
            t.position,
            t.code,
            min(t.place) as low,
            max(t.place) + 1 as high
        from query_table(tried) as t
        group by all
    ),

    fql_walks (first_cell, free, code, step, low, high, output_position, change) as (
        select
            c.cell_id as first_cell,
            s.position as free,
            s.code,
            case when t.output is null then t.root_id * c.n_outputs + o.position else t.root_id end as step,
            s.low,
            s.high,
            o.position as output_position,
            0::double as change
        from query_table(cells) as c
        cross join fql_starts as s
        inner join fql.trees as t on t.model = model
        inner join fql.outputs as o on o.model = model and o.output = coalesce(t.output, o.output)
        where c.position = 0
        union all
        select
            turn.first_cell,
            turn.free,
            turn.code,
            case when side.is_left then turn.left_step else turn.right_step end as step,
            case when side.is_left then turn.low else turn.cut end as low,
            case when side.is_left then turn.cut else turn.high end as high,
            turn.output_position,
            case when side.is_left then turn.left_change else turn.right_change end as change
        from (
            select
                here.* exclude (step, change),
                s.left_step,
                s.right_step,
                s.left_change,
                s.right_change,
                case when s.feature_position = here.free then here.code else c.code end as tested,
                case
                    when tested is null then c.value <= s.boundary
                    when tested = -1 then s.gap_goes_left
                    when tested = -2 then s.special_goes_left
                    else get_bit(s.left_labels, tested) = 1
                end as goes_left,
                case
                    when tested is null and s.feature_position = here.free
                        then least(greatest(s.first_right, here.low), here.high)
                    when goes_left then here.high
                    else here.low
                end as cut
            from fql_walks as here
            inner join fql_splits as s on here.step = s.step
            inner join query_table(cells) as c on here.first_cell + s.feature_position = c.cell_id
        ) as turn
        cross join (values (true), (false)) as side (is_left)
        where turn.cut <> case when side.is_left then turn.low else turn.high end
    )

    select * exclude (code, step) from fql_walks;
