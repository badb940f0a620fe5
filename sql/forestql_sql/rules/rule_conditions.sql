-- The conditions that a row must meet to reach each of the given nodes, as fql.paths gives them for leaves. `special`
-- means a numeric placeholder or an unseen label. `encoded` names the encoded rows, and `nodes` names a
-- relation with node_id.
-- Grain: one row per node and feature on the path to that node.

create or replace macro fql_private.rule_conditions(model, encoded, nodes, levels) as table
    with recursive fql_float_splits as (
        select * from fql_private.float_splits as f
        where f.model = model and list_contains(fql_private.floats(encoded), f.feature_position)
    ),

    fql_branches as materialized (
        select
            child.node_id,
            split.node_id as parent_id,
            split.depth,
            split.feature_position,
            coalesce(f.boundary, split.boundary) as boundary,
            split.threshold,
            case when child.node = split.left_node then 'left' else 'right' end as side,
            coalesce(f.missing_side, split.missing_side) = side as allows_missing,
            coalesce(f.placeholder_side, split.unseen_side, split.placeholder_side) = side as allows_special,
            s.labels
        from fql.nodes as child
        inner join fql.nodes as split
            on split.model = model and split.depth < levels and child.tree = split.tree and child.parent = split.node
        left join fql_private.label_sets as s on s.model = model and child.tree = s.tree and child.node = s.node
        left join fql_float_splits as f on split.tree = f.tree and split.node = f.node
        where child.model = model and child.depth <= levels
    ),

    fql_ancestors (node_id, ancestor_id) as (
        select
            n.node_id,
            n.node_id as ancestor_id
        from query_table(nodes) as n
        union all
        select
            w.node_id,
            t.parent_id as ancestor_id
        from fql_ancestors as w
        inner join fql_branches as t on w.ancestor_id = t.node_id
    )

    select
        w.node_id,
        t.feature_position as position,
        min(t.depth) as depth,
        max(t.boundary) filter (where t.side = 'right') as low,
        min(t.boundary) filter (where t.side = 'left' and t.boundary < 'inf'::double) as high,
        max(t.threshold) filter (where t.side = 'right') as low_threshold,
        min(t.threshold) filter (where t.side = 'left') as high_threshold,
        bool_and(t.allows_missing) as allows_missing,
        bool_and(t.allows_special) as allows_special,
        max_by(t.labels, t.depth) as labels
    from fql_ancestors as w
    inner join fql_branches as t on w.ancestor_id = t.node_id
    group by all;
