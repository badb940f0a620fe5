-- How far a row's sums of trees move over each range of candidate values in which they are constant. A range runs from
-- the index `low` to the index `high`. A range that moves them never has the row's own value inside it, so its nearest
-- value is one of its two ends.
-- `encoded` names the encoded rows, with a row_id, and `tried` names their fql_private.flip_values.
-- Grain: one row per input row, range, member and output.

create or replace macro fql_private.flip_changes(model, encoded, tried) as table
    with fql_reached as materialized (
        select * from query(fql_private.call(model, 'detours', [encoded, tried]))
    ),

    fql_leaves as materialized (
        select distinct * exclude (row_id) from fql_reached as r
        where r.free is not null
    ),

    fql_valued as materialized (
        select
            r.*,
            t.first_sum + v.output_position as sum_position,
            v.value
        from fql_reached as r
        inner join fql.node_values as v on v.model = model and r.node_id = v.node_id
        inner join fql_private.first_sums(model) as t on r.tree = t.tree
    ),

    fql_moves as materialized (
        select
            other.row_id,
            other.free,
            other.node_id,
            other.sum_position,
            other.value - own.value as change
        from fql_valued as other
        inner join fql_valued as own
            on other.row_id = own.row_id and other.tree = own.tree and other.sum_position = own.sum_position
        where own.free is null and other.free is not null
    ),

    fql_jumps as materialized (
        select
            m.row_id,
            m.free,
            e.value_index,
            m.sum_position,
            sum(e.sign * m.change) as jump
        from fql_moves as m
        inner join fql_private.flip_edges(model, fql_private.floats(encoded), tried, 'fql_leaves') as e
            on m.node_id = e.node_id and m.free = e.free
        group by all
    ),

    fql_tried_spans as (
        select
            t.position,
            t.code is null as is_number,
            t.value > 0 as is_positive,  -- A placeholder of zero lies between the two.
            min(t.value_index) as first_index,
            max(t.value_index) + 1 as end_index
        from query_table(tried) as t
        group by all
    ),

    fql_breaks as (
        select
            j.row_id,
            j.free,
            j.value_index
        from fql_jumps as j
        union
        select
            e.row_id,
            t.position as free,
            unnest([t.first_index, t.end_index]) as value_index
        from query_table(encoded) as e
        cross join fql_tried_spans as t
        union
        -- A placeholder has its own side at each split, so the numbers around it may be in one range.
        select
            v.row_id,
            v.position as free,
            min(t.value_index) as value_index
        from fql_private.feature_values(encoded) as v
        inner join query_table(tried) as t on v.position = t.position and v.value < t.value
        where v.code = fql_private.special_code() and t.code is null
        group by all
    )

    select
        b.row_id,
        b.value_index as low,
        lead(b.value_index) over along - 1 as high,
        o.sum_position,
        m.tree_weight * sum(coalesce(j.jump, 0)) over along as change
    from fql_breaks as b
    cross join fql_private.sum_positions(model) as o
    inner join fql.models as m on m.model = model
    left join fql_jumps as j
        on
            b.row_id = j.row_id and b.free = j.free
            and b.value_index = j.value_index and o.sum_position = j.sum_position
    window along as (partition by b.row_id, b.free, o.sum_position order by b.value_index asc rows unbounded preceding)
    qualify lead(b.value_index) over along is not null;
