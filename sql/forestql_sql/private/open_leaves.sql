-- The leaves that rows can reach when one feature is left open: the walk goes both ways at a split on it.
-- `cells` names the rows' fql_private.cells, and first_cell is a row's first cell_id.
-- Grain: one row for each row and such leaf.

create or replace macro fql_private.open_leaves(model, cells, open_position) as table
    with recursive fql_splits as materialized (
        select * from fql_private.stored_steps as s
        where s.model = model
    ),

    fql_steps (first_cell, step) as (
        select
            c.cell_id as first_cell,
            case
                when t.n_nodes = 1 then -1 - t.root_id
                when t.output is null then t.root_id * c.n_outputs
                else t.root_id
            end as step
        from query_table(cells) as c
        inner join fql.trees as t on t.model = model
        where c.position = 0
        union all
        (
            select
                here.first_cell,
                case
                    when
                        case
                            when s.feature_position = open_position then true
                            when c.code is null then c.value <= s.boundary
                            when c.code = -1 then s.gap_goes_left
                            when c.code = -2 then s.special_goes_left
                            else get_bit(s.left_labels, c.code) = 1
                        end
                        then s.left_step
                    else s.right_step
                end as step
            from fql_steps as here
            inner join fql_splits as s on here.step = s.step
            inner join query_table(cells) as c on here.first_cell + s.feature_position = c.cell_id
            union all
            select
                here.first_cell,
                s.right_step as step
            from fql_steps as here
            inner join fql_splits as s on here.step = s.step
            where s.feature_position = open_position
        )
    )

    select
        w.first_cell,
        -1 - w.step as node_id
    from fql_steps as w
    where w.step < 0;
