-- Path contributions: each step's change of value goes to the feature that it split on.
-- Grain: one row for each row, output and feature. `cells` names the rows' fql_private.cells.

create or replace macro fql_private.contributions(model, cells) as table
    with fql_sums as (
        select
            w.line_id,
            sum(w.change) as change
        from fql_private.walk(model, cells) as w
        group by w.line_id
    )

    select
        c.row_key,
        c.cell_id - c.position as first_cell,
        o.output,
        o.position as output_position,
        c.feature,
        c.position as feature_position,
        c.value,
        c.value_text,
        coalesce(s.change * m.tree_weight, 0) as contribution
    from query_table(cells) as c
    inner join fql.outputs as o on o.model = model
    inner join fql.models as m on m.model = model
    left join fql_sums as s on c.cell_id * c.n_outputs + o.position = s.line_id
    where c.cell_id is not null;
