-- The rows of fql.paths for some of a model's leaves, with their sets of labels. `allows_special` is about a placeholder
-- or an unseen label. `pairs` names a relation with tree, leaf_before and leaf_after.
-- Grain: one row per leaf of a pair and feature on its path.

create or replace macro fql_private.leaf_conditions(model, pairs) as table
    with fql_paired_leaves as (
        select
            g.tree,
            unnest([g.leaf_before, g.leaf_after]) as leaf
        from query_table(pairs) as g
    )

    select
        p.tree,
        p.leaf,
        f.position,
        p.low,
        p.high,
        p.allows_missing and f.allows_missing as allows_missing,
        coalesce(p.allows_placeholder, p.allows_unseen and f.allows_unseen, false) as allows_special,
        s.labels
    from fql.paths as p
    semi join fql_paired_leaves as l on p.tree = l.tree and p.leaf = l.leaf
    inner join fql.features as f on f.model = model and p.feature = f.feature
    left join fql_private.label_sets as s on s.model = model and p.tree = s.tree and p.labels_node = s.node
    where p.model = model;
