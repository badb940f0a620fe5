-- What drives the score in each segment. The segments are a column that the run has kept, or a column of a business table.
-- With a table, only rows that are in both are used. A segment's differences add up to its mean score minus the mean
-- score of all those rows in its period.
-- Grain: one row per period, segment, output and feature.
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   rows: The name of the business table or view. It need not have the model's features. Leave it and `key` out
--       to group by a column of the run.
--   key: The name of the column that holds the run's row_key. If the run was explained without a key, the column must
--       hold each row's position, starting from 0.
--   segment: The name of the column to group by.
-- Columns:
--   segment: The segment's value, in its column's own type. NULL is a segment too.
--   output: The class or target.
--   feature: The name of the feature.
--   n_rows: The number of rows in the segment.
--   mean: The feature's mean contribution in the segment. Positive and negative contributions cancel.
--   mean_abs: The feature's mean absolute contribution in the segment, which shows how much it matters there.
--   difference: The mean in this segment minus the feature's mean over all segments.
--   standard_error: The standard error of the mean. NULL for a segment with one row.
--   period: The rows' period. NULL if the run has none.

create or replace macro fql.drivers(run, rows := null, key := null, segment := null) as table
    select * from query(case
        when segment is null then error('forestql: Name the column to group by, as in segment := ''region''.')
        when rows is null then format('from fql_private.kept_drivers({})', fql_private.quoted_list([run, segment]))
        else format(
            'from fql_private.joined_drivers({})', fql_private.quoted_list([run, rows, coalesce(key, 'NULL'), segment])
        )
    end);
