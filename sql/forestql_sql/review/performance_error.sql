-- The error message if those options of fql.performance that do not depend on the model are invalid, or else NULL.

create or replace macro fql_private.performance_error(targets, segments, cutoff) as
case
    when coalesce(len(targets), 0) = 0 then 'Name the column with the true outcome as the target.'
    when not (cutoff::double > 0 and cutoff::double < 1)
        then concat('The cutoff is a probability, so it must be between 0 and 1, not ', cutoff, '.')
    when len(segments) > 1
        then replace(fql_private.keep_error(segments, [
            'model', 'output', 'segment', 'metric', 'value', 'n_rows', 'n_unknown', 'cutoff', 'bin', 'bin_prediction',
            'version', 'model_id'
        ]), 'keep names', 'A column to group by is named')
end;
