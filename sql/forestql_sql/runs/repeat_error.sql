-- The error message for a run that has a key more than once.

create or replace macro fql_private.repeat_error(run_name, repeated_key) as
concat(
    '''', run_name, ''' has the row_key ''', repeated_key, ''' more than once. Filter it to one explanation per key, ',
    'or explain the rows again with period= or with a key that tells them apart.'
);
