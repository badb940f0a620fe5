-- Why a run does not have one row per key, output and feature, or NULL if it does. `counts_name` names a relation
-- with run, feature, n_rows and n_keys, for groups of the run's rows that share an output and a feature.

create or replace macro fql_private.repeats_fault(counts_name) as (
    select
        min(concat(
            '''', c.run, ''' has a row_key more than once, or a NULL one, for the feature ''', c.feature, '''. ',
            'Filter it to one explanation per key, or explain the rows again with a key that tells them apart.'
        ))
    from query_table(counts_name) as c
    where c.n_keys < c.n_rows
);
