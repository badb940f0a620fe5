-- The cuts that bound a numeric feature's bins. The model's distinct cuts are divided into `n_bins - 1` runs of equal
-- length, and the one with the most gain stands for each run. So they spread as the model's do, and include its main one.
-- Grain: one row per feature and chosen cut.

create or replace macro fql_private.stability_cuts(model, n_bins) as table
    with fql_distinct_cuts as (
        select
            n.feature_position as position,
            n.boundary,
            min(n.threshold) as threshold,
            min(n.node_id) as node_id,
            -- As floats, sums that differ only by rounding are equal.
            try_cast(coalesce(sum(n.gain), sum(n.cover)) as float) as gain
        from fql.nodes as n
        where n.model = model and n.split_kind = 'number' and isfinite(n.boundary) and n_bins > 1
        group by n.feature_position, n.boundary
    ),

    fql_runs as (
        select
            d.*,
            ntile(greatest(n_bins::integer - 1, 1)) over (partition by d.position order by d.boundary asc) as cut
        from fql_distinct_cuts as d
    ),

    fql_chosen as (
        select * from fql_runs as r
        qualify row_number() over (partition by r.position, r.cut order by r.gain desc nulls last, r.boundary asc) = 1
    )

    select
        c.position,
        c.cut,
        c.boundary,
        c.threshold,
        f.boundary as float_boundary
    from fql_chosen as c
    inner join fql.nodes as n on n.model = model and c.node_id = n.node_id
    left join fql_private.float_splits as f on f.model = model and n.tree = f.tree and n.node = f.node;
