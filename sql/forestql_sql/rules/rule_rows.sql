-- Which rows of a sample each rule selects, as one bit per row. `conditions` names rows of fql_private.rule_conditions,
-- and `sampled` the fql_private.feature_values of at most 4,096 rows, numbered from 0.
-- Grain: one row per node in `conditions`.

create or replace macro fql_private.rule_rows(conditions, sampled) as table
    with fql_distinct_conditions as materialized (
        select
            k.* exclude (node_id, depth, low_threshold, high_threshold),
            min(k.node_id) as first_id,
            list(k.node_id) as node_ids
        from query_table(conditions) as k
        group by all
    ),

    fql_matching_rows as (
        select
            k.first_id,
            k.position,
            bitstring_agg(c.row_id, 0, 4095) as row_bits
        from fql_distinct_conditions as k
        inner join query_table(sampled) as c on k.position = c.position
        where fql_private.meets(c.value, c.code, k.low, k.high, k.allows_missing, k.allows_special, k.labels)
        group by all
    ),

    fql_condition_rows as (
        select
            unnest(k.node_ids) as node_id,
            coalesce(m.row_bits, bitstring('0', 4096)) as row_bits
        from fql_distinct_conditions as k
        left join fql_matching_rows as m on k.first_id = m.first_id and k.position = m.position
    )

    select
        a.node_id,
        count(*) as n_conditions,
        bit_and(a.row_bits) as selected,
        bit_count(selected) as size
    from fql_condition_rows as a
    group by a.node_id;
