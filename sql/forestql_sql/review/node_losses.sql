-- The loss at the nodes that rules are made from, in each half of the rows. `totals` names a result of
-- fql_private.node_totals.
-- `z` is Welch's statistic for the node's rows against the others. Neither side is given less than the overall variance,
-- since a few rows that happen to agree would otherwise look like strong evidence.
-- Grain: one row per node of fql_private.rule_nodes and half in which it has rows.

create or replace macro fql_private.node_losses(model, totals, chosen, levels) as table
    with fql_sides as (
        select
            r.node_id,
            r.output,
            s.*,
            root.n_rows as n_all,
            root.loss as all_loss,
            root.n_rows - s.n_rows as n_others,
            s.loss / s.n_rows as mean,
            (root.loss - s.loss) / nullif(n_others, 0) as others_mean,
            s.squared_loss / s.n_rows - mean * mean as variance,
            (root.squared_loss - s.squared_loss) / nullif(n_others, 0) - others_mean * others_mean as others_variance,
            root.squared_loss / root.n_rows - (root.loss / root.n_rows) ** 2 as overall_variance
        from fql_private.rule_nodes(model, chosen, levels) as r
        inner join query_table(totals) as s on r.tree = s.tree and r.node = s.node
        inner join query_table(totals) as root
            on s.tree = root.tree and root.node = 0 and s.is_confirming = root.is_confirming
    )

    select
        s.*,
        case
            when least(s.n_rows, s.n_others) >= 10 and s.overall_variance > 0
                then
                    (s.mean - s.others_mean) / sqrt(
                        greatest(s.variance, s.overall_variance) / s.n_rows
                        + greatest(s.others_variance, s.overall_variance) / s.n_others
                    )
        end as z
    from fql_sides as s;
