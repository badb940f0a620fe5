-- The ways in which single trees can move as a numeric feature grows. A number that crosses a split's boundary takes its
-- row from a leaf that ends there to one that begins there. So if no such pair of leaves steps down, no row's sum of trees
-- can fall. Not every step is listed, but a direction is left out only if no row can take it.
-- Grain: one row per pair of leaves and sum of trees.

create or replace macro fql_private.leaf_steps(model, features) as table
    -- Nodes are joined by their ids, and by left joins, which keep their order. Otherwise the optimiser may first pair all
    -- the leaves of a tree.
    with recursive fql_splits as materialized (
        select
            n.tree,
            n.node_id,
            n.feature_position as position,
            n.boundary,
            n.node_id - n.node + n.left_node as left_id,
            n.node_id - n.node + n.right_node as right_id
        from fql.nodes as n
        where
            n.model = model and isfinite(n.boundary)
            and coalesce(list_contains(fql_private.name_list(features), n.feature), true)
    ),

    fql_leaf_values as materialized (
        select
            v.node_id,
            v.node as leaf,
            t.first_sum + v.output_position as sum_position,
            v.value
        from fql.node_values as v
        semi join fql.nodes as n on n.model = model and v.node_id = n.node_id and n.is_leaf
        left join fql_private.first_sums(model) as t on v.tree = t.tree
        where v.model = model
    ),

    -- Only a missing value or a placeholder reaches one of their leaves.
    fql_numberless_splits as materialized (
        select n.node_id - n.node + n.parent as node_id
        from fql.nodes as n
        semi join fql.paths as p on p.model = model and n.tree = p.tree and n.node = p.leaf and p.low >= p.high
        where n.model = model
    ),

    -- Splits with two leaves are quick to read. If they go both ways, the rest of the trees can prove nothing.
    fql_last_steps as materialized (
        select
            s.position,
            a.sum_position,
            s.tree,
            a.leaf as leaf_before,
            b.leaf as leaf_after,
            coalesce(fql_private.step_direction(a.value, b.value), 0) as direction,
            abs(b.value - a.value) as size
        from fql_splits as s
        inner join fql_leaf_values as a on s.left_id = a.node_id
        left join fql_leaf_values as b on s.right_id = b.node_id and a.sum_position = b.sum_position
        anti join fql_numberless_splits as n on s.node_id = n.node_id
    ),

    fql_hopeless as (
        select s.position
        from (
            select l.position from fql_last_steps as l
            group by l.position, l.sum_position
            having min(l.direction) < 0 and max(l.direction) > 0
        ) as s
        group by s.position
        having count(*) = (select m.n_members * m.n_outputs from fql.models as m where m.model = model)  -- noqa: LT09,LT14
    ),

    fql_open_splits as materialized (
        select * from fql_splits as s
        where s.position not in (select h.position from fql_hopeless as h)
    ),

    -- Where the numbers that reach each leaf begin and end.
    fql_leaf_ends as materialized (
        select
            t.root_id + p.leaf as node_id,
            f.position,
            p.low,
            p.high
        from fql.paths as p
        inner join fql.trees as t on t.model = model and p.tree = t.tree
        inner join fql.features as f on f.model = model and p.feature = f.feature
        where p.model = model and p.low < p.high and f.position in (select s.position from fql_open_splits as s)
    ),

    fql_parents as materialized (
        select
            n.node_id,
            n.node_id - n.node + n.parent as parent_id
        from fql.nodes as n
        where n.model = model and n.parent is not null and n.tree in (select s.tree from fql_open_splits as s)
    ),

    fql_ancestors as (
        select distinct
            e.node_id as leaf_id,
            null::integer as child_id,
            e.node_id
        from fql_leaf_ends as e
        union all
        select
            a.leaf_id,
            a.node_id as child_id,
            n.parent_id as node_id
        from fql_ancestors as a
        inner join fql_parents as n on a.node_id = n.node_id
    ),

    fql_beneath as (
        select
            s.position,
            s.tree,
            s.node_id,
            s.boundary,
            a.leaf_id,
            a.child_id = s.left_id as is_before
        from fql_ancestors as a
        inner join fql_open_splits as s on a.node_id = s.node_id
    ),

    -- The leaves that touch each split's boundary.
    fql_touching as materialized (
        select
            b.* exclude (boundary, leaf_id),
            v.* exclude (node_id)
        from fql_beneath as b
        semi join fql_leaf_ends as e
            on
                b.leaf_id = e.node_id and b.position = e.position
                and b.boundary = case when b.is_before then e.high else e.low end
        left join fql_leaf_values as v on b.leaf_id = v.node_id
    ),

    fql_sides as materialized (
        select
            t.* exclude (leaf, value),
            count(*) as n_leaves,
            min(t.leaf) as leaf,
            min(t.value) as lowest,
            max(t.value) as highest
        from fql_touching as t
        group by all
    ),

    -- Most constraints keep all the leaves on one side below those on the other. Otherwise each pair is looked at, unless
    -- there are too many.
    fql_bounds as materialized (
        select
            a.* exclude (is_before, n_leaves, leaf, lowest, highest),
            a.leaf as leaf_before,
            b.leaf as leaf_after,
            list_filter([
                greatest(fql_private.step_direction(a.lowest, b.highest), 0),
                least(fql_private.step_direction(a.highest, b.lowest), 0)
            ], lambda direction: direction <> 0) as directions,
            greatest(b.highest - a.lowest, a.highest - b.lowest) as size,
            a.n_leaves * b.n_leaves <= 100000 as has_few_pairs
        from fql_sides as a
        inner join fql_sides as b on a.node_id = b.node_id and a.sum_position = b.sum_position
        where a.is_before and not b.is_before
    ),

    fql_doubtful as materialized (
        select t.*
        from fql_touching as t
        semi join fql_bounds as b
            on t.node_id = b.node_id and t.sum_position = b.sum_position and len(b.directions) = 2 and b.has_few_pairs
    ),

    fql_pairs as materialized (
        select
            a.position,
            a.sum_position,
            a.tree,
            a.leaf as leaf_before,
            b.leaf as leaf_after,
            fql_private.step_direction(a.value, b.value) as direction,
            abs(b.value - a.value) as size
        from fql_doubtful as a
        inner join fql_doubtful as b on a.node_id = b.node_id and a.sum_position = b.sum_position
        where a.is_before and not b.is_before
    )

    select * from fql_last_steps as l
    where l.direction <> 0 and l.position in (select h.position from fql_hopeless as h)
    union all
    select
        b.position,
        b.sum_position,
        b.tree,
        b.leaf_before,
        b.leaf_after,
        unnest(b.directions) as direction,
        b.size
    from fql_bounds as b
    where len(b.directions) < 2 or not b.has_few_pairs
    union all
    select * from fql_private.meeting_pairs(model, 'fql_pairs') as p
    where p.direction <> 0;
