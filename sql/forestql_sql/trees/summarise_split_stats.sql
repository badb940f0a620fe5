-- How much and how early a model uses each feature.
-- Grain: as fql.split_stats.

create or replace macro fql_private.summarise_split_stats(model) as table
    with fql_per_tree as (
        select
            n.tree,
            n.feature_position,
            count(*) as n_splits,
            count(*) filter (where n.split_kind = 'missing') as n_missing_splits,
            min(n.depth) as min_depth,
            sum(n.gain) as gain
        from fql.nodes as n
        where n.model = model and not n.is_leaf
        group by all
    ),

    fql_per_feature as (
        select
            f.model,
            f.feature,
            f.position,
            coalesce(sum(p.n_splits), 0)::bigint as n_splits,
            coalesce(sum(p.n_missing_splits), 0)::bigint as n_missing_splits,
            count(p.tree) as n_trees,
            count(*) filter (where p.min_depth = 0) as n_roots,
            avg(p.min_depth) as mean_min_depth,
            coalesce(sum(p.gain), 0) as gain,
            coalesce(sum(p.gain * t.gain_weight), 0) as weighted_gain
        from fql.features as f
        left join fql_per_tree as p on f.position = p.feature_position
        left join fql.trees as t on f.model = t.model and p.tree = t.tree
        where f.model = model
        group by all
    )

    select
        s.* exclude (position, weighted_gain),
        coalesce(s.weighted_gain / nullif(sum(s.weighted_gain) over (), 0), 0) as importance
    from fql_per_feature as s
    order by importance desc, s.position asc;
