-- The bins of the labels that occur. Labels that go the same way at every split share a bin. The most frequent such groups
-- get a bin each, and the rest share the last. Labels that the model treats as unseen are not listed. `counts` names rows
-- of fql_private.value_counts.
-- Grain: one row per feature and listed label.

create or replace macro fql_private.label_bins(model, counts, n_bins) as table
    with fql_occurring as materialized (
        select
            f.position,
            c.code,
            l.label,
            sum(c.n_rows) as n_rows
        from query_table(counts) as c
        inner join fql.features as f on f.model = model and c.position = f.position
        inner join fql_private.distinguished_labels as l
            on l.model = model and f.feature = l.feature and c.code - fql_private.first_label_code() = l.code
        group by f.position, c.code, l.label
    ),

    fql_sets as materialized (
        select distinct
            n.feature_position as position,
            s.labels
        from fql_private.label_sets as s
        inner join fql.nodes as child on child.model = model and s.tree = child.tree and s.node = child.node
        inner join fql.nodes as n on n.model = model and s.tree = n.tree and child.parent = n.node
        where s.model = model
    ),

    fql_routes as (
        select
            o.position,
            o.code,
            bit_xor(hash(s.labels)) as route
        from fql_occurring as o
        inner join fql_sets as s on o.position = s.position
        where fql_private.has_label(s.labels, o.code - fql_private.first_label_code())
        group by o.position, o.code
    ),

    fql_groups as (
        select
            o.position,
            list(o.code) as codes,
            list(o.label order by o.n_rows desc, o.code asc) as labels,
            row_number() over (partition by o.position order by sum(o.n_rows) desc, min(o.code) asc) as rank,
            count(*) over (partition by o.position) > n_bins and rank >= n_bins as is_rare
        from fql_occurring as o
        left join fql_routes as r on o.position = r.position and o.code = r.code
        group by o.position, r.route
    )

    select
        g.position,
        unnest(g.codes) as code,
        least(g.rank, n_bins) as bin_index,
        case
            when g.is_rare then '(rarer labels)'
            else concat(
                list_aggregate(g.labels[:3], 'string_agg', ', '), ' and ' || nullif(len(g.labels[4:]), 0) || ' more'
            )
        end as label
    from fql_groups as g;
