-- Each split's gain, divided evenly among the labels on its higher side (`towards`), and again among those on its lower
-- side (`away`). A missing value receives a share only if it is alone on its side, because otherwise it may just be
-- following the labels.
-- Grain: as fql.label_histograms.

create or replace macro fql_private.summarise_label_histograms(model) as table
    with fql_labels as materialized (
        select
            l.feature,
            l.code,
            l.label
        from fql_private.distinguished_labels as l
        where l.model = model
    ),

    fql_sides as materialized (
        select
            n.feature,
            n.gain,
            n.tree,
            unnest([n.left_node, n.right_node]) as node,
            unnest([n.missing_side = 'left', n.missing_side = 'right']) as has_missing,
            n.node as split
        from fql.nodes as n
        where n.model = model and n.split_kind = 'category'
    ),

    fql_directions as materialized (
        select
            s.*,
            v.output,
            sign(v.value - avg(v.value) over (partition by s.tree, s.split, v.output)) as direction
        from fql_sides as s
        inner join fql.node_values as v on v.model = model and s.tree = v.tree and s.node = v.node
    ),

    -- Many splits share a set of labels, and each distinct set is spread over its labels once.
    fql_sets as materialized (
        select
            d.feature,
            d.output,
            s.labels,
            greatest(bit_count(s.labels), 1) as size,
            sum(d.gain) filter (where d.direction > 0) / size as towards,
            sum(d.gain) filter (where d.direction < 0) / size as away
        from fql_directions as d
        inner join fql_private.label_sets as s on s.model = model and d.tree = s.tree and d.node = s.node
        where d.has_missing or bit_count(s.labels) > 0
        group by d.feature, d.output, s.labels
    ),

    fql_shares as (
        select
            s.feature,
            s.output,
            l.label,
            s.towards,
            s.away
        from fql_sets as s
        inner join fql_labels as l on s.feature = l.feature
        where fql_private.has_label(s.labels, l.code)
        union all by name
        select s.* exclude (labels, size) from fql_sets as s
        where bit_count(s.labels) = 0
        union all by name
        select
            l.feature,
            o.output,
            l.label
        from fql_labels as l
        inner join fql.outputs as o on o.model = model
    )

    select
        m.model,
        s.output,
        s.feature,
        s.label,
        coalesce(sum(s.towards), 0) as towards,
        coalesce(sum(s.away), 0) as away,
        coalesce(sum(s.towards), 0) - coalesce(sum(s.away), 0) as net
    from fql_shares as s
    inner join fql.models as m on m.model = model
    group by m.model, s.output, s.feature, s.label
    order by s.output asc, s.feature asc, net desc;
