-- The ways in which single trees can move as a numeric feature grows. A number that crosses a split's boundary takes its
-- row from a leaf that ends there to one that begins there. So if no such pair of leaves steps down, no row's sum of trees
-- can fall. Not every step is listed, but a direction is left out only if no row can take it.
-- Grain: one row per pair of leaves and sum of trees.

create or replace macro fql_private.leaf_steps(model, features) as table
    with recursive fql_splits as materialized (
        select
            n.tree,
            n.node,
            n.feature,
            n.feature_position as position,
            n.boundary,
            n.left_node,
            n.right_node
        from fql.nodes as n
        where
            n.model = model and isfinite(n.boundary)
            and coalesce(list_contains(fql_private.name_list(features), n.feature), true)
    ),

    fql_leaf_values as materialized (
        select
            v.tree,
            v.node as leaf,
            t.first_sum + v.output_position as sum_position,
            v.value
        from fql.node_values as v
        inner join fql.nodes as n on n.model = model and v.node_id = n.node_id and n.is_leaf
        inner join fql_private.first_sums(model) as t on v.tree = t.tree
        where v.model = model
    ),

    -- Splits with two leaves are quick to read. If they go both ways, the rest of the trees can prove nothing.
    fql_last_steps as materialized (
        select
            s.position,
            a.sum_position,
            s.tree,
            a.leaf as leaf_before,
            b.leaf as leaf_after,
            fql_private.step_direction(a.value, b.value) as direction,
            abs(b.value - a.value) as size
        from fql_splits as s
        inner join fql_leaf_values as a on s.tree = a.tree and s.left_node = a.leaf
        inner join fql_leaf_values as b on s.tree = b.tree and s.right_node = b.leaf and a.sum_position = b.sum_position
        where fql_private.step_direction(a.value, b.value) <> 0
    ),

    fql_hopeless as (
        select s.position
        from (
            select l.position from fql_last_steps as l
            group by l.position, l.sum_position
            having min(l.direction) < max(l.direction)
        ) as s
        group by s.position
        having count(
            *) = (
            select m.n_members * m.n_outputs from fql.models as m
            where m.model = model
        )
    ),

    fql_open_splits as materialized (
        select * from fql_splits as s
        where s.position not in (select h.position from fql_hopeless as h)
    ),

    fql_open_paths as materialized (
        select
            p.tree,
            p.leaf,
            p.feature,
            p.low,
            p.high
        from fql.paths as p
        where p.model = model and p.low < p.high and p.feature in (select s.feature from fql_open_splits as s)
    ),

    fql_parents as materialized (
        select
            n.tree,
            n.node,
            n.parent
        from fql.nodes as n
        where n.model = model and n.parent is not null and n.tree in (select s.tree from fql_open_splits as s)
    ),

    fql_ancestors as (
        select distinct
            p.tree,
            p.leaf,
            null::integer as child,
            p.leaf as node
        from fql_open_paths as p
        union all
        select
            a.tree,
            a.leaf,
            a.node as child,
            n.parent as node
        from fql_ancestors as a
        inner join fql_parents as n on a.tree = n.tree and a.node = n.node
    ),

    -- The leaves that touch each split's boundary.
    fql_touching as materialized (
        select
            s.position,
            s.feature,
            s.tree,
            s.node,
            a.child = s.left_node as is_before,
            v.leaf,
            v.sum_position,
            v.value
        from fql_ancestors as a
        inner join fql_open_splits as s on a.tree = s.tree and a.node = s.node
        inner join fql_open_paths as p on a.tree = p.tree and a.leaf = p.leaf and s.feature = p.feature
        inner join fql_leaf_values as v on a.tree = v.tree and a.leaf = v.leaf
        where s.boundary = case when a.child = s.left_node then p.high else p.low end
    ),

    fql_extremes as (
        select
            t.position,
            t.sum_position,
            t.tree,
            t.node,
            d.direction,
            count(*) filter (where t.is_before) * count(*) filter (where not t.is_before) as n_pairs,
            min({ 'value': d.direction * t.value, 'leaf': t.leaf }) filter (where t.is_before) as lowest,
            max({ 'value': d.direction * t.value, 'leaf': t.leaf }) filter (where not t.is_before) as highest
        from fql_touching as t
        cross join (values (1), (-1)) as d (direction)
        group by all
    ),

    -- Most constraints keep all the leaves on one side below those on the other. Otherwise each pair is looked at, unless
    -- there are too many.
    fql_bounds as materialized (
        select
            e.*,
            count(*) over (partition by e.tree, e.node, e.sum_position) = 2 and e.n_pairs <= 100000 as needs_pairs
        from fql_extremes as e
        where fql_private.step_direction(e.lowest.value, e.highest.value) = 1
    ),

    fql_pairs as materialized (
        select
            a.position,
            a.feature,
            a.sum_position,
            a.tree,
            a.node,
            a.leaf as leaf_before,
            b.leaf as leaf_after,
            fql_private.step_direction(a.value, b.value) as direction,
            abs(b.value - a.value) as size
        from fql_bounds as s
        inner join fql_touching as a on s.tree = a.tree and s.node = a.node and s.sum_position = a.sum_position
        inner join fql_touching as b on s.tree = b.tree and s.node = b.node and s.sum_position = b.sum_position
        where s.needs_pairs and s.direction = 1 and a.is_before and not b.is_before
    )

    select * from fql_last_steps as l
    where l.position in (select h.position from fql_hopeless as h)
    union all
    select
        b.position,
        b.sum_position,
        b.tree,
        b.lowest.leaf as leaf_before,
        b.highest.leaf as leaf_after,
        b.direction,
        b.highest.value - b.lowest.value as size
    from fql_bounds as b
    where not b.needs_pairs
    union all
    select * exclude (feature, node) from fql_private.meeting_pairs(model, 'fql_pairs') as p
    where p.direction <> 0;
