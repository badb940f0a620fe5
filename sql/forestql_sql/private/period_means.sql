-- Mean contributions in each period. `lines` names a relation of a run's lines, each with is_after.
-- Grain: one row for each period, output and feature.

create or replace macro fql_private.period_means(lines, first_run, second_run) as table
    select
        first(l.is_after) as is_after,
        case when first(l.is_after) then second_run else first_run end as run,
        first(l.output) as output,
        first(l.feature) as feature,
        count(*) as n_rows,
        fql_private.count_keys(l.row_key) as n_keys,
        sum(hash(l.row_key)) as checksum,
        avg(l.contribution) as mean,
        var_samp(l.contribution) as variance,
        count(*) filter (where l.value is null and l.value_text is null) / count(*)::double as missing
    from query_table(lines) as l
    -- One 64-bit key groups a third faster than the three columns do.
    group by hash(l.output, l.feature, l.is_after);
