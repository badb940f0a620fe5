-- Where walks end. `cells` names the rows' fql_private.cells, and first_cell is a row's first cell_id.
-- Grain: one row for each row and tree.

create or replace macro fql_private.reached_leaves(model, cells) as table
    select
        w.first_cell,
        -1 - w.step as node_id
    from fql_private.walk(model, cells, every_output := false) as w
    where w.step < 0
    union all
    select
        c.cell_id as first_cell,
        t.root_id as node_id
    from query_table(cells) as c
    inner join fql.trees as t on t.model = model and t.n_nodes = 1
    where c.position = 0;
