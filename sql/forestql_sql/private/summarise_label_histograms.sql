-- Each split's gain, shared evenly among the labels on its higher side as `towards`, and again among those on its
-- lower side as `away`. A gap counts as a label where the model takes one.
-- Grain: as fql.label_histograms.

create or replace macro fql_private.summarise_label_histograms(model) as table
    with fql_sides as materialized (
        select
            n.feature,
            v.output,
            s.labels,
            n.gain,
            f.allows_missing and (n.missing_side = 'left') = (s.node = n.left_node) as has_gap,
            sign(v.value - other.value) as direction
        from fql.nodes as n
        inner join fql.features as f on f.model = model and n.feature = f.feature
        inner join (values (true), (false)) as sides (is_left) on true
        inner join fql_private.label_sets as s
            on s.model = model and n.tree = s.tree and s.node = if(sides.is_left, n.left_node, n.right_node)
        inner join fql.node_values as v on v.model = model and n.tree = v.tree and s.node = v.node
        inner join fql.node_values as other
            on
                other.model = model
                and n.tree = other.tree
                and other.node = if(sides.is_left, n.right_node, n.left_node)
                and v.output = other.output
        where n.model = model and n.split_kind = 'category'
    ),

    fql_known as (
        select
            l.feature,
            l.label,
            l.code
        from fql.labels as l
        where l.model = model
        union all by name
        select f.feature from fql.features as f
        where f.model = model and f.kind = 'category' and f.allows_missing
    ),

    -- Many splits share a set, and each distinct one is spread over its labels once.
    fql_sets as (
        select
            s.feature,
            s.output,
            s.labels,
            s.has_gap,
            greatest(bit_count(s.labels), 1) as size,
            sum(s.gain) filter (where s.direction > 0) / size as towards,
            sum(s.gain) filter (where s.direction < 0) / size as away
        from fql_sides as s
        group by s.feature, s.output, s.labels, s.has_gap
    ),

    fql_weights as (
        select
            k.feature,
            k.code,
            s.output,
            sum(s.towards) as towards,
            sum(s.away) as away
        from fql_sets as s
        inner join fql_known as k on s.feature = k.feature
        -- A gap takes a share only where it is alone on its side: elsewhere it may merely be following the labels.
        where if(k.code is null, s.has_gap and bit_count(s.labels) = 0, fql_private.has_label(s.labels, k.code))
        group by all
    )

    select
        o.model,
        o.output,
        k.feature,
        k.label,
        coalesce(w.towards, 0) as towards,
        coalesce(w.away, 0) as away,
        coalesce(w.towards, 0) - coalesce(w.away, 0) as net
    from fql_known as k
    inner join fql.outputs as o on o.model = model
    left join fql_weights as w on k.feature = w.feature and k.code is not distinct from w.code and o.output = w.output
    where k.code is not null or w.feature is not null
    order by o.position asc, k.feature asc, net desc;
