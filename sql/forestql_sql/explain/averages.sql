-- Contributions averaged over rows. `totals` names a relation with one or more sets of fql_private.totals.
-- Grain: one row per segment, output and feature.

create or replace macro fql_private.averages(model, totals) as table
    select
        t.segment,
        o.output,
        f.feature,
        sum(t.total) / sum(t.n_rows) as mean,
        sum(t.total_abs) / sum(t.n_rows) as mean_abs,
        sum(t.n_rows)::bigint as n_rows
    from query_table(totals) as t
    inner join fql.outputs as o on o.model = model and t.output_position = o.position
    inner join fql.features as f on f.model = model and t.feature_position = f.position
    group by t.segment, o.position, o.output, f.position, f.feature
    order by t.segment asc, o.position asc, mean_abs desc, f.position asc;
