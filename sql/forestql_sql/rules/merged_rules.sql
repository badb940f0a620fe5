-- Rules that select nearly the same rows, merged into the one with the fewest conditions, then the strongest. Two
-- are alike when `overlap` of the rows in either are in both. That is judged on 4,096 of the rows, one bit each.
-- Grain: one row for each rule that stays.

create or replace macro fql_private.merged_rules(nodes, conditions, cells, min_support, overlap) as table
    with recursive fql_sample as materialized (
        select
            c.cell_id as first_cell,
            (row_number() over (order by c.cell_id asc) - 1)::integer as slot
        from (
            select c.cell_id from query_table(cells) as c
            where c.position = 0
            -- Scattered by the golden ratio, so that no period in the rows' order shows in the sample.
            order by (c.cell_id::bigint * 2654435761) % 4294967296 asc
            limit 4096
        ) as c
    ),

    fql_sampled as materialized (
        select
            s.slot,
            c.position,
            c.value,
            c.code
        from query_table(cells) as c
        inner join fql_sample as s on c.cell_id - c.position = s.first_cell
    ),

    fql_distinct as materialized (
        select
            k.* exclude (node_id, depth, said_low, said_high),
            min(k.node_id) as first_id,
            list(k.node_id) as node_ids
        from query_table(conditions) as k
        group by all
    ),

    fql_met as (
        select
            k.first_id,
            k.position,
            bitstring_agg(c.slot, 0, 4095) as slots
        from fql_distinct as k
        inner join fql_sampled as c on k.position = c.position
        where fql_private.meets(c.value, c.code, k.low, k.high, k.allows_missing, k.allows_special, k.labels)
        group by all
    ),

    fql_asked as (
        select
            unnest(k.node_ids) as node_id,
            coalesce(m.slots, bitstring('0', 4096)) as slots
        from fql_distinct as k
        left join fql_met as m on k.first_id = m.first_id and k.position = m.position
    ),

    fql_selected as materialized (
        select
            n.node_id,
            bit_and(a.slots) as selected,
            bit_count(selected) as size,
            row_number() over (order by count(*) asc, n.strength desc, n.node_id asc) as seniority
        from query_table(nodes) as n
        inner join fql_asked as a on n.node_id = a.node_id
        group by n.node_id, n.strength
        having size >= greatest(1, min_support * (select count(*) from fql_sample))
    ),

    fql_likes as materialized (
        select
            junior.node_id,
            min_by(senior.node_id, senior.seniority) as like_id
        from fql_selected as junior
        inner join fql_selected as senior on junior.seniority >= senior.seniority
        where
            case
                when least(junior.size, senior.size) < overlap * greatest(junior.size, senior.size) then false
                else bit_count(junior.selected & senior.selected) >= overlap * bit_count(junior.selected | senior.selected)
            end
        group by junior.node_id
    ),

    fql_families (head_id, node_id) as (
        select
            l.node_id as head_id,
            l.node_id
        from fql_likes as l
        where l.node_id = l.like_id
        union all
        select
            f.head_id,
            l.node_id
        from fql_families as f
        inner join fql_likes as l on f.node_id = l.like_id and l.node_id <> l.like_id
    )

    select
        f.head_id as node_id,
        count(*) as n_nodes
    from fql_families as f
    group by f.head_id;
