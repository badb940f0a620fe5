-- Sums over the rows that reach each node, from those over the rows that end at each leaf. `leaf_totals` names a relation
-- with tree, node, is_confirming and the sums: n_rows, loss, squared_loss, prediction and outcome.
-- Grain: one row per node and half of the rows in which it has any.

create or replace macro fql_private.node_totals(model, leaf_totals) as table
    with recursive fql_climbed as (
        select
            t.tree,
            t.node,
            t.is_confirming,
            t.n_rows::double as n_rows,
            t.loss,
            t.squared_loss,
            t.prediction,
            t.outcome
        from query_table(leaf_totals) as t
        union all
        select
            c.tree,
            n.parent as node,
            c.is_confirming,
            sum(c.n_rows) as n_rows,
            sum(c.loss) as loss,
            sum(c.squared_loss) as squared_loss,
            sum(c.prediction) as prediction,
            sum(c.outcome) as outcome
        from fql_climbed as c
        inner join fql.nodes as n on n.model = model and c.tree = n.tree and c.node = n.node
        where n.parent is not null
        group by c.tree, n.parent, c.is_confirming
    )

    select
        c.tree,
        c.node,
        c.is_confirming,
        sum(c.n_rows) as n_rows,
        sum(c.loss) as loss,
        sum(c.squared_loss) as squared_loss,
        sum(c.prediction) as prediction,
        sum(c.outcome) as outcome
    from fql_climbed as c
    group by c.tree, c.node, c.is_confirming;
