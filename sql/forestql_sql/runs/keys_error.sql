-- The error message if the keys of one or two runs would give wrong answers, and otherwise NULL. They would if a key is
-- repeated or, with `needs_all`, if a feature is absent for some keys. `explained_name` names a materialized relation
-- of the runs' rows, with is_after.

create or replace macro fql_private.keys_error(explained_name, first_run, second_run, needs_all) as (
    with fql_tallies as (
        select
            l.is_after,
            l.output,
            l.feature,
            count(*) as n_rows,
            sum(hash(l.row_key, fql_private.spelling(l.row_key))) as checksum
        from query_table(explained_name) as l
        group by all
    ),

    -- Features with the same count and checksum have the same keys, so one of them can stand for the rest.
    fql_key_sets as materialized (
        select
            t.is_after,
            t.output,
            t.n_rows,
            min(t.feature) as feature
        from fql_tallies as t
        group by t.is_after, t.output, t.n_rows, t.checksum
    ),

    fql_problems as (
        select
            1 as priority,
            l.is_after,
            concat(
                'has the row_key ''', l.row_key, ''' more than once. Filter it to one explanation per key, or ',
                'explain the rows again with a key that tells them apart.'
            ) as problem
        from query_table(explained_name) as l
        inner join fql_key_sets as s on l.is_after = s.is_after and l.output = s.output and l.feature = s.feature
        group by l.is_after, l.output, l.feature, l.row_key, fql_private.spelling(l.row_key)
        having count(*) > 1
        union all
        select
            2 as priority,
            s.is_after,
            concat(
                'lacks the feature ''', first(s.feature order by s.n_rows asc, s.feature asc), ''' for some of its keys, ',
                'so the results would be wrong. Filter a run only by row_key, output or feature.'
            ) as problem
        from fql_key_sets as s
        group by s.is_after, s.output
        having needs_all and count(*) > 1
    )

    select concat('''', case when p.is_after then second_run else first_run end, ''' ', p.problem)
    from fql_problems as p
    order by p.priority asc, p.is_after asc, p.problem asc
    limit 1
);
