-- Why the features of a run cannot be averaged over the same rows, or NULL if they can. `counts_name` names the same
-- relation as for fql_private.repeats_fault, which also has output and checksum, the sum of the keys' hashes.

create or replace macro fql_private.coverage_fault(counts_name) as (
    select min(uneven.message)
    from (
        select
            concat(
                '''', totals.run, ''' lacks the feature ''',
                first(totals.feature order by totals.n_rows asc, totals.feature asc),
                ''' for some of its keys, so the means would be wrong. ',
                'Filter a run by row_key, output or feature only, or explain the rows again.'
            ) as message
        from (
            select
                c.run,
                c.output,
                c.feature,
                sum(c.n_rows) as n_rows,
                sum(c.checksum) as checksum
            from query_table(counts_name) as c
            group by all
        ) as totals
        group by totals.run, totals.output
        having count(distinct totals.n_rows) > 1 or count(distinct totals.checksum) > 1
    ) as uneven
);
