-- The mean contributions in each period. `explained` names a relation of a run's rows, with is_after and is_missing.
-- Grain: one row per period, output and feature.

create or replace macro fql_private.period_means(explained) as table
    select
        first(l.is_after) as is_after,
        first(l.output) as output,
        first(l.feature) as feature,
        count(*) as n_rows,
        avg(l.contribution) as mean,
        var_samp(l.contribution) as variance,
        avg(l.is_missing::integer) as missing
    from query_table(explained) as l
    -- One 64-bit key groups a third faster than the three columns do.
    group by hash(l.output, l.feature, l.is_after);
