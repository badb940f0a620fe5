-- The columns of fql.drivers. `means` names the run's fql_private.run_means.
-- Grain: that of fql.drivers.

create or replace macro fql_private.segment_means(means) as table
    select
        m.segment,
        m.output,
        m.feature,
        m.n_rows,
        m.mean,
        m.mean_abs,
        m.mean - sum(m.mean * m.n_rows) over overall / sum(m.n_rows) over overall as difference,
        sqrt(m.variance / m.n_rows) as standard_error,
        m.period
    from query_table(means) as m
    where m.feature <> '(baseline)'
    window overall as (partition by m.part, m.output, m.feature);
