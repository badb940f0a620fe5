-- The rules of fql.rules before their rows are counted, each with a list of its fql_private.rule_conditions. `encoded`
-- names the encoded rows, with a row_id. `no_rows` and `feature_values` are as in fql_private.rule_texts.
-- Grain: one row per rule.

create or replace macro fql_private.strongest_rules(
    model, no_rows, encoded, feature_values, chosen, levels, top, min_support, overlap
) as table
    with fql_nodes as materialized (
        select * from fql_private.rule_nodes(model, chosen, levels)
    ),

    fql_conditions as materialized (
        select * from fql_private.rule_conditions(model, encoded, 'fql_nodes', levels)
    ),

    fql_best_nodes as materialized (
        select
            n.*,
            m.n_nodes
        from fql_private.merged_rules('fql_nodes', 'fql_conditions', encoded, min_support, overlap) as m
        inner join fql_nodes as n on m.node_id = n.node_id
        qualify row_number() over (order by n.strength desc, n.node_id asc) <= top
    ),

    fql_best_conditions as materialized (
        select k.*
        from fql_conditions as k
        inner join fql_best_nodes as b on k.node_id = b.node_id
    ),

    fql_condition_lists as (
        select
            own.node_id,
            list(own) as conditions
        from fql_best_conditions as own
        group by own.node_id
    )

    select
        b.*,
        t.rule,
        t.clause,
        l.conditions
    from fql_best_nodes as b
    inner join fql_private.rule_texts(model, no_rows, 'fql_best_conditions', feature_values) as t on b.node_id = t.node_id
    inner join fql_condition_lists as l on b.node_id = l.node_id;
