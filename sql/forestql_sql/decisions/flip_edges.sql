-- The indexes in `tried`, which names a result of fql_private.flip_values, at which the values that reach a leaf begin
-- (+1) and end (-1). `leaves` names a relation with tree, leaf and `free`, the position of the feature that changes.
-- Grain: one row per row of `leaves` and index at which its values begin or end.

create or replace macro fql_private.flip_edges(model, floats, tried, leaves) as table
    with fql_paths as materialized (
        select
            l.*,
            p.low,
            p.high,
            p.allows_placeholder,
            s.labels
        from fql_private.paths(model, floats) as p
        inner join fql.features as f on f.model = model and p.feature = f.feature
        inner join query_table(leaves) as l on p.tree = l.tree and p.leaf = l.leaf and f.position = l.free
        left join fql_private.label_sets as s on s.model = model and p.tree = s.tree and p.labels_node = s.node
    ),

    fql_spans as materialized (
        select
            t.position as free,
            t.code,
            min(t.value_index) as first_index,
            max(t.value_index) + 1 as end_index
        from query_table(tried) as t
        group by all
    ),

    fql_bounds as materialized (
        select
            p.node_id,
            p.free,
            unnest([p.low, p.high]) as bound,
            unnest([1, -1]) as sign
        from fql_paths as p
        where p.low < p.high
    ),

    -- The first number above each bound. DuckDB would run an ASOF join as a nested loop, since it expects few bounds.
    fql_next_numbers as (
        select
            merged.free,
            merged.value as bound,
            merged.value_index is null as is_bound,
            min(merged.value_index) over (
                partition by merged.free
                order by merged.value desc, merged.value_index asc nulls first
                rows unbounded preceding
            ) as next_index
        from (
            select
                t.position as free,
                t.value,
                t.value_index
            from query_table(tried) as t
            where t.code is null
            union all by name
            select distinct
                b.free,
                b.bound as value
            from fql_bounds as b
        ) as merged
    ),

    -- Many leaves share a set of labels, and each distinct set is spread over its labels once.
    fql_sets as (
        select
            own.free,
            own.labels,
            unnest([s.first_index, s.end_index]) as value_index,
            unnest([1, -1]) as sign
        from (select distinct p.free, p.labels from fql_paths as p) as own  -- noqa: LT09
        inner join fql_spans as s on own.free = s.free
        where
            s.code >= fql_private.first_label_code()
            and fql_private.has_label(own.labels, greatest(s.code - fql_private.first_label_code(), 0))
    ),

    fql_set_edges as materialized (
        select
            s.* exclude (sign),
            sum(s.sign)::integer as sign
        from fql_sets as s
        group by all
        having sum(s.sign) <> 0
    )

    select
        b.node_id,
        b.free,
        coalesce(n.next_index, s.end_index) as value_index,
        b.sign
    from fql_bounds as b
    left join fql_next_numbers as n on b.free = n.free and b.bound = n.bound and n.is_bound
    inner join fql_spans as s on b.free = s.free and s.code is null
    union all
    select
        p.node_id,
        p.free,
        unnest([s.first_index, s.end_index]) as value_index,
        unnest([1, -1]) as sign
    from fql_paths as p
    inner join fql_spans as s on p.free = s.free and s.code = fql_private.special_code()
    where p.allows_placeholder
    union all
    select
        p.node_id,
        p.free,
        e.value_index,
        e.sign
    from fql_paths as p
    inner join fql_set_edges as e on p.free = e.free and p.labels = e.labels;
