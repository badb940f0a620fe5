-- Where walks end. `cells` names the rows' fql_private.cells, and first_cell is a row's first cell_id.
-- Grain: one row for each row and tree.

create or replace macro fql_private.reached_leaves(model, cells) as table
    select distinct
        w.first_cell,
        n.tree,
        n.node as leaf
    from fql_private.walk(model, cells) as w
    inner join fql.nodes as n on n.model = model and n.node_id = -1 - w.step
    union all
    select
        c.cell_id as first_cell,
        t.tree,
        0 as leaf
    from query_table(cells) as c
    inner join fql.trees as t on t.model = model and t.n_nodes = 1
    where c.position = 0;
