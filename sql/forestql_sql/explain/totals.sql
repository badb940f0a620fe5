-- Contributions summed over rows. `lines` names a relation with segment, output_position, feature_position and
-- contribution: from the SQL walk, or one chunk of rows from the kernels.
-- Grain: one row per segment, output and feature.

create or replace macro fql_private.totals(lines) as table
    select
        l.segment,
        l.output_position,
        l.feature_position,
        sum(l.contribution) as total,
        sum(abs(l.contribution)) as total_abs,
        count(*) as n_rows
    from query_table(lines) as l
    group by all;
