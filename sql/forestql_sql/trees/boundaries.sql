-- The boundaries of one model's numeric splits, for rows in which the features at the positions `floats` are scaled in
-- float32.
-- Grain: one row per feature and distinct boundary.

create or replace macro fql_private.boundaries(model, floats) as table
    with fql_float_splits as (
        select * from fql_private.float_splits as f
        where f.model = model and list_contains(floats, f.feature_position)
    )

    select distinct
        n.feature_position as position,
        coalesce(f.boundary, n.boundary) as boundary
    from fql.nodes as n
    left join fql_float_splits as f on n.tree = f.tree and n.node = f.node
    where n.model = model and n.boundary is not null;
