-- The pairs of leaves that one row can reach by changing only the feature at `position`. For every other feature, some
-- number, label or missing value leads to both. `pairs` names a relation with position, tree, leaf_before and leaf_after.
-- Grain: that of the pairs.

create or replace macro fql_private.meeting_pairs(model, pairs) as table
    with fql_conditions as materialized (
        select * from fql_private.leaf_conditions(model, pairs)
    ),

    -- Materialised, or the optimiser may pair conditions before it knows their leaves.
    fql_first_conditions as materialized (
        select
            c.*,
            p.leaf_after
        from query_table(pairs) as p
        inner join fql_conditions as c on p.tree = c.tree and p.leaf_before = c.leaf and p.position <> c.position
    ),

    fql_apart as (
        select
            a.tree,
            a.leaf as leaf_before,
            a.leaf_after
        from fql_first_conditions as a
        inner join fql_conditions as b on a.tree = b.tree and a.leaf_after = b.leaf and a.position = b.position
        where not (
            (a.allows_missing and b.allows_missing) or (a.allows_special and b.allows_special) or case
                when a.low is not null then greatest(a.low, b.low) < least(a.high, b.high)
                when bit_length(a.labels) = bit_length(b.labels) then bit_count(a.labels & b.labels) > 0
                else true
            end
        )
    )

    select p.*
    from query_table(pairs) as p
    anti join fql_apart as a on p.tree = a.tree and p.leaf_before = a.leaf_before and p.leaf_after = a.leaf_after;
