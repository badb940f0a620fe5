-- The error message if the keys of one or two runs would give wrong answers, and otherwise NULL. They would if a key is
-- repeated in a period, or if a feature is absent for some keys. `means_name` names the runs' fql_private.run_means, and
-- `again_name` their rows. Reading a table twice is several times as fast as holding it.

create or replace macro fql_private.keys_error(means_name, again_name, first_run, second_run) as (
    with fql_tallies as (
        select
            m.is_after,
            m.part,
            m.output,
            m.feature,
            sum(m.n_rows) as n_rows,
            bit_xor(m.checksum) as checksum
        from query_table(means_name) as m
        group by all
    ),

    -- Features with the same count and checksum have the same keys, so one of them can stand for the rest.
    fql_key_sets as materialized (
        select
            t.is_after,
            t.part,
            t.output,
            t.n_rows,
            min(t.feature) as feature
        from fql_tallies as t
        group by t.is_after, t.part, t.output, t.n_rows, t.checksum
    ),

    fql_problems as (
        select
            1 as priority,
            first(s.is_after) as is_after,
            fql_private.repeat_error(case when first(s.is_after) then second_run else first_run end, l.row_key) as problem
        from query_table(again_name) as l
        -- Joined by the feature's name, so that the other features' rows are skipped as the run is read.
        inner join fql_key_sets as s on l.feature = s.feature and hash(l.part, l.output) = hash(s.part, s.output)
        group by hash(s.part, s.output, s.feature, fql_private.spelling(l.row_key)), l.row_key
        having count(*) > 1
        union all
        select
            2 as priority,
            s.is_after,
            concat(
                '''', case when s.is_after then second_run else first_run end, ''' lacks the feature ''',
                first(s.feature order by s.n_rows asc, s.feature asc), ''' for some of its keys, ',
                'so the results would be wrong. Filter a run only by row_key, output or feature.'
            ) as problem
        from fql_key_sets as s
        group by s.is_after, s.part, s.output
        having count(*) > 1
    )

    select p.problem
    from fql_problems as p
    order by p.priority asc, p.is_after asc, p.problem asc
    limit 1
);
