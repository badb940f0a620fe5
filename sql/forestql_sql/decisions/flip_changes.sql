-- How far a row's scores move over each range of candidate values in which they are constant. A range runs from the
-- index `low` to the index `high`. No range has the row's own value inside it, so its nearest value is one of its two
-- ends. `cells` and `tried` name the rows' fql_private.cells and fql_private.flip_values.
-- Grain: one row per input row, range and output.

create or replace macro fql_private.flip_changes(model, cells, tried) as table
    with fql_reached as materialized (
        select
            d.*,
            n.tree,
            n.node as leaf
        from fql_private.detours(model, cells, tried) as d
        inner join fql.nodes as n on n.model = model and d.node_id = n.node_id
    ),

    fql_leaves as materialized (
        select distinct * exclude (first_cell) from fql_reached as r
        where r.free is not null
    ),

    fql_valued as materialized (
        select
            r.*,
            v.output_position,
            v.value
        from fql_reached as r
        inner join fql.node_values as v on v.model = model and r.node_id = v.node_id
    ),

    fql_moves as materialized (
        select
            other.first_cell,
            other.free,
            other.node_id,
            other.output_position,
            other.value - own.value as change
        from fql_valued as other
        inner join fql_valued as own
            on other.first_cell = own.first_cell and other.tree = own.tree and other.output_position = own.output_position
        where own.free is null and other.free is not null
    ),

    fql_jumps as materialized (
        select
            m.first_cell,
            m.free,
            e.value_index,
            m.output_position,
            sum(e.sign * m.change) as jump
        from fql_moves as m
        inner join fql_private.flip_edges(model, fql_private.floats(cells), tried, 'fql_leaves') as e
            on m.node_id = e.node_id and m.free = e.free
        group by all
    ),

    fql_breaks as (
        select
            j.first_cell,
            j.free,
            j.value_index
        from fql_jumps as j
        union
        -- A placeholder (code -2) has its own side at each split, so the numbers around it may be in one range.
        select
            c.cell_id - c.position as first_cell,
            c.position as free,
            min(t.value_index) as value_index
        from query_table(cells) as c
        inner join query_table(tried) as t on c.position = t.position and c.value < t.value
        where c.code = -2 and t.code is null
        group by all
    )

    select
        b.first_cell,
        b.value_index as low,
        lead(b.value_index) over along - 1 as high,
        o.output,
        m.tree_weight * sum(coalesce(j.jump, 0)) over along as change
    from fql_breaks as b
    inner join fql.outputs as o on o.model = model
    inner join fql.models as m on m.model = model
    left join fql_jumps as j
        on
            b.first_cell = j.first_cell and b.free = j.free
            and b.value_index = j.value_index and o.position = j.output_position
    window along as (partition by b.first_cell, b.free, o.position order by b.value_index asc rows unbounded preceding)
    qualify lead(b.value_index) over along is not null;
