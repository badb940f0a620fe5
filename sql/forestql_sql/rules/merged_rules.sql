-- Merges rules that select nearly the same rows, keeping the one with the fewest conditions, and then the strongest.
-- Two rules are merged if the share of their rows that they have in common is at least `overlap`. This is measured on a
-- sample of 4,096 rows, with one bit per row.
-- Grain: one row per rule that is kept.

create or replace macro fql_private.merged_rules(nodes, conditions, encoded, min_support, overlap) as table
    with recursive fql_sample as materialized (
        select * replace ((row_number() over (order by e.row_id asc) - 1)::integer as row_id)
        from (
            select * from query_table(encoded) as every
            order by fql_private.sample_order(every.row_id, len(every.fql_codes)) asc
            limit 4096
        ) as e
    ),

    fql_sampled as materialized (
        select * from fql_private.feature_values('fql_sample')
    ),

    fql_selected as (
        select
            r.*,
            row_number() over (order by r.n_conditions asc, n.strength desc, n.node_id asc) as priority
        from query_table(nodes) as n
        inner join fql_private.rule_rows(conditions, 'fql_sampled') as r on n.node_id = r.node_id
        where r.size >= greatest(1, min_support * (select count(*) from fql_sample))
    ),

    -- Trees often repeat a rule, and comparing every pair is the slow step.
    fql_distinct_rules as materialized (
        select
            s.selected,
            s.size,
            min(s.priority) as priority,
            arg_min(s.node_id, s.priority) as node_id,
            count(*) as n_nodes
        from fql_selected as s
        group by s.selected, s.size
    ),

    -- Rules of very different sizes cannot overlap enough.
    fql_pairs as (
        select
            candidate.node_id,
            preferred.node_id as preferred_id,
            preferred.priority,
            candidate.size + preferred.size as both_sizes,
            bit_count(candidate.selected & preferred.selected) as n_shared
        from fql_distinct_rules as candidate
        inner join fql_distinct_rules as preferred on candidate.priority >= preferred.priority
        where least(candidate.size, preferred.size)::double / greatest(candidate.size, preferred.size) >= overlap::double
    ),

    fql_merges as materialized (
        select
            p.node_id,
            min_by(p.preferred_id, p.priority)
            filter (where p.n_shared::double / (p.both_sizes - p.n_shared) >= overlap::double) as merged_into
        from fql_pairs as p
        group by p.node_id
    ),

    fql_merged_groups (kept_id, node_id) as (
        select
            l.node_id as kept_id,
            l.node_id
        from fql_merges as l
        where l.node_id = l.merged_into
        union all
        select
            f.kept_id,
            l.node_id
        from fql_merged_groups as f
        inner join fql_merges as l on f.node_id = l.merged_into and l.node_id <> l.merged_into
    )

    select
        f.kept_id as node_id,
        sum(r.n_nodes)::bigint as n_nodes
    from fql_merged_groups as f
    inner join fql_distinct_rules as r on f.node_id = r.node_id
    group by f.kept_id;
