-- Two periods side by side, with the columns of fql.drift. `means` names their fql_private.run_means.
-- Grain: one row per output and feature.

create or replace macro fql_private.period_changes(means) as table
    select
        b.output,
        b.feature,
        b.mean as mean_before,
        a.mean as mean_after,
        case when b.feature = '(baseline)' then 0 else a.mean - b.mean end as change,
        sqrt(b.variance / b.n_rows + a.variance / a.n_rows) as standard_error,
        case when b.feature <> '(baseline)' then b.missing end as missing_before,
        case when b.feature <> '(baseline)' then a.missing end as missing_after,
        missing_after - missing_before as missing_change,
        b.n_rows as n_before,
        a.n_rows as n_after
    from query_table(means) as b
    inner join query_table(means) as a on b.output = a.output and b.feature = a.feature
    where a.is_after and not b.is_after;
