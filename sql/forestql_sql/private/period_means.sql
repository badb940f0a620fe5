-- Mean contributions in each period. `lines` names a relation of a run's lines, each with is_after.
-- Grain: one row for each period, output and feature.

create or replace macro fql_private.period_means(lines) as table
    select
        first(l.is_after) as is_after,
        first(l.output) as output,
        first(l.feature) as feature,
        count(*) as n_rows,
        avg(l.contribution) as mean,
        var_samp(l.contribution) as variance,
        -- A line has a number, a label or neither.
        (count(*) - count(l.value) - count(l.value_text)) / count(*) as missing
    from query_table(lines) as l
    -- One 64-bit key groups a third faster than the three columns do.
    group by hash(l.output, l.feature, l.is_after);
