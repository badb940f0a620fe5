-- The leaves that rows can reach when one feature at a time is free to change. At a split on such a feature, a
-- detour leaves the row's own way, and from there goes both ways at splits on that feature alone. `cells` names the
-- rows' fql_private.cells, and `features` a relation with the position of each feature that may change.
-- Grain: one row for each row, free feature and leaf of a detour, and one with a NULL `free` for each own leaf.

create or replace macro fql_private.detours(model, cells, features) as table
    with recursive fql_splits as materialized (
        select
            s.*,
            s.feature_position in (select f.position from query_table(features) as f) as may_change
        from fql_private.steps(model, fql_private.floats(cells)) as s
    ),

    fql_walks (first_cell, free, step) as (
        select
            c.cell_id as first_cell,
            null::integer as free,
            case
                when t.n_nodes = 1 then -1 - t.root_id
                when t.output is null then t.root_id * c.n_outputs
                else t.root_id
            end as step
        from query_table(cells) as c
        inner join fql.trees as t on t.model = model
        where c.position = 0
        union all
        select
            turn.first_cell,
            case when way.is_own then turn.free else turn.feature_position end as free,
            case when way.is_own = turn.goes_left then turn.left_step else turn.right_step end as step
        from (
            select
                here.first_cell,
                here.free,
                s.feature_position,
                s.left_step,
                s.right_step,
                coalesce(here.free = s.feature_position, s.may_change) as forks,
                fql_private.goes_left(
                    c.value, c.code, s.boundary, s.gap_goes_left, s.special_goes_left, s.left_labels
                ) as goes_left
            from fql_walks as here
            inner join fql_splits as s on here.step = s.step
            inner join query_table(cells) as c on here.first_cell + s.feature_position = c.cell_id
        ) as turn
        cross join (values (true), (false)) as way (is_own)
        where case when way.is_own then true else turn.forks end
    )

    select
        w.first_cell,
        w.free,
        -1 - w.step as node_id
    from fql_walks as w
    where w.step < 0;
