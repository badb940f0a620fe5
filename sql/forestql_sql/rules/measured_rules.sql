-- The rows of fql.rules. `rules` names a result of fql_private.strongest_rules, and `totals` their fql_private.rule_totals.
-- `n_all` is the number of input rows, and `overall_mean` is their mean outcome.
-- Grain: that of fql.rules.

create or replace macro fql_private.measured_rules(rules, totals, n_all, overall_mean, min_support) as table
    with fql_measured as (
        select
            t.node_id,
            t.n_rows::bigint as n_rows,
            t.n_rows::double / n_all as support,
            t.outcome / nullif(t.n_known, 0) as target_mean,
            t.outcome / nullif(t.n_known, 0) / nullif(overall_mean, 0) as lift
        from query_table(totals) as t
    )

    select
        (row_number() over (order by r.strength desc, r.node_id asc))::integer as rank,
        r.output,
        r.rule,
        r.clause,
        r.tree,
        r.node,
        r.n_nodes,
        r.effect,
        m.n_rows,
        m.support,
        m.target_mean,
        m.lift
    from query_table(rules) as r
    inner join fql_measured as m on r.node_id = m.node_id
    where m.support >= min_support;
