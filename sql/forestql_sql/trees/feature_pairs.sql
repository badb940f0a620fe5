-- fql.interactions for one model, or for all if `model_name` is NULL. A filter on the view cannot enter the recursion.
-- Grain: as fql.interactions.

create or replace macro fql_private.feature_pairs(model_name) as table
    with recursive fql_models as (
        select
            m.model,
            sum(m.n_nodes) over (order by m.model asc) - m.n_nodes as first_id,
            sum(stats.gain) as gain
        from fql.models as m
        inner join fql.split_stats as stats on m.model = stats.model
        where model_name is null or m.model = model_name
        group by m.model, m.n_nodes
    ),

    fql_nodes as materialized (
        select
            -- One dense number for a node of any model, which makes each join an array look-up.
            (m.first_id + n.node_id)::integer as id,
            (id - n.node + n.parent)::integer as parent_id,
            n.*
        from fql.nodes as n
        inner join fql_models as m on n.model = m.model
        where model_name is null or n.model = model_name
    ),

    fql_directions as (
        select
            s.model,
            s.tree,
            s.node,
            min_by(s.effect, s.output) > 0 or any_value(s.split_kind) = 'category' as rises
        from fql.splits as s
        where model_name is null or s.model = model_name
        group by all
    ),

    -- Each split, paired with itself and with each of its ancestors that is a child of a higher split.
    fql_ancestors (id, side_id, feature_position, rises, gain) as (
        select
            n.id,
            n.id as side_id,
            n.feature_position,
            d.rises,
            greatest(n.gain, 0) as gain
        from fql_nodes as n
        inner join fql_directions as d on n.model = d.model and n.tree = d.tree and n.node = d.node
        where n.depth > 0
        union all
        select
            c.id,
            side.parent_id as side_id,
            c.feature_position,
            c.rises,
            c.gain
        from fql_ancestors as c
        inner join fql_nodes as side on c.side_id = side.id
        where side.depth > 1
    ),

    fql_split_pairs as (
        select
            c.*,
            upper_split.id as upper_id,
            upper_split.feature_position as upper_position,
            side.node = upper_split.left_node as is_left,
            c.gain / nullif(side.cover, 0) as gain_per_row
        from fql_ancestors as c
        inner join fql_nodes as side on c.side_id = side.id
        inner join fql_nodes as upper_split on side.parent_id = upper_split.id
    ),

    -- A feature's effect on a side is the square root of its gain per row there. Rises and falls are counted separately.
    fql_sides as (
        select
            b.upper_id,
            b.feature_position,
            count(*) as n_splits,
            sum(b.gain) as gain,
            pow(
                sqrt(sum(case when b.is_left then coalesce(b.gain_per_row, 0) else 0 end))
                - sqrt(sum(case when b.is_left then 0 else coalesce(b.gain_per_row, 0) end)), 2
            ) as squared_difference
        from fql_split_pairs as b
        where b.feature_position <> b.upper_position
        group by b.upper_id, b.feature_position, b.rises
    ),

    -- Only a feature's first split on a path passes gain on, so that a split counts once for each pair.
    fql_repeats as (
        select distinct b.id from fql_split_pairs as b
        where b.feature_position = b.upper_position
    ),

    fql_pairs as (
        select
            n.model,
            least(n.feature_position, s.feature_position) as position,
            greatest(n.feature_position, s.feature_position) as other_position,
            count(distinct n.tree) as n_trees,
            (sum(s.n_splits) filter (where r.id is null))::bigint as n_splits,
            sum(s.gain) filter (where r.id is null) as gain,
            coalesce(sum(s.squared_difference * l.cover * (n.cover - l.cover) / nullif(n.cover, 0)), 0) as contrast
        from fql_sides as s
        inner join fql_nodes as n on s.upper_id = n.id
        inner join fql_nodes as l on n.id - n.node + n.left_node = l.id
        left join fql_repeats as r on s.upper_id = r.id
        group by all
    )

    select
        p.model,
        f.feature,
        other.feature as other_feature,
        p.n_trees,
        p.n_splits,
        p.gain,
        coalesce(p.gain / nullif(sum(p.gain) over (partition by p.model), 0), 0) as share,
        coalesce(p.contrast / nullif(m.gain, 0), 0) as contrast
    from fql_pairs as p
    inner join fql.features as f on p.model = f.model and p.position = f.position
    inner join fql.features as other on p.model = other.model and p.other_position = other.position
    inner join fql_models as m on p.model = m.model;
