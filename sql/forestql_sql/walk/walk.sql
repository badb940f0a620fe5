-- Every step that rows take down a model's trees, a level at a time. `cells` names their fql_private.cells.
-- line_id is cell_id * n_outputs + output_position, for the cell that was tested; `change` is what that did to
-- the tree's value. Both are NULL on the line that enters a tree. `step` is where the row goes next.
-- Without `every_output`, a tree that feeds all outputs is walked for the first only.
-- Grain: one row for each row, output and node visited.

create or replace macro fql_private.walk(model, cells, every_output := true) as table
    with recursive fql_splits as materialized (
        select
            s.*,
            m.n_outputs
        from fql_private.steps(model, fql_private.floats(cells)) as s
        inner join fql.models as m on m.model = model
    ),

    fql_steps (first_cell, step, line_id, change) as (
        select
            c.cell_id as first_cell,
            case when t.output is null then t.root_id * c.n_outputs + o.position else t.root_id end as step,
            null::integer as line_id,
            null::double as change
        from query_table(cells) as c
        inner join fql.trees as t on t.model = model
        inner join fql.outputs as o on o.model = model and o.output = coalesce(t.output, o.output)
        where c.position = 0 and (every_output or t.output is not null or o.position = 0)
        union all
        select
            turn.first_cell,
            case when turn.goes_left then turn.left_step else turn.right_step end as step,
            turn.line_id,
            case when turn.goes_left then turn.left_change else turn.right_change end as change
        from (
            select
                here.first_cell,
                s.left_step,
                s.right_step,
                s.left_change,
                s.right_change,
                (here.first_cell + s.feature_position) * s.n_outputs + s.output_position as line_id,
                fql_private.goes_left(
                    c.value, c.code, s.boundary, s.gap_goes_left, s.special_goes_left, s.left_labels
                ) as goes_left
            from fql_steps as here
            inner join fql_splits as s on here.step = s.step
            inner join query_table(cells) as c on here.first_cell + s.feature_position = c.cell_id
        ) as turn
    )

    select * from fql_steps;
