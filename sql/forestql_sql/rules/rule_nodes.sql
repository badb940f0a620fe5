-- The nodes that rules are made from: the 2,000 strongest in the upper levels of the trees. A node's effect is its
-- value minus the root's value. Its strength is the squared effect times its share of the root's cover.
-- Grain: one row per selected node.

create or replace macro fql_private.rule_nodes(model, chosen, levels) as table
    with fql_upper_nodes as materialized (
        select
            n.node_id,
            n.tree,
            n.node,
            n.cover,
            v.output,
            v.value
        from fql.nodes as n
        inner join fql.node_values as v on v.model = model and n.node_id = v.node_id
        where n.model = model and n.depth <= levels and v.output = coalesce(chosen::varchar, v.output)
    )

    select
        n.node_id,
        n.tree,
        n.node,
        n.output,
        n.value - root.value as effect,
        -- As floats, strengths that differ only by rounding are equal.
        try_cast(n.cover / root.cover * effect * effect as float) as strength
    from fql_upper_nodes as n
    inner join fql_upper_nodes as root on n.tree = root.tree and root.node = 0
    where n.node <> 0
    order by strength desc, n.node_id asc
    limit 2000;
