-- How each feature's distribution moved between two sets of rows. The bins come from the model's own splits, so a shift
-- that crosses no cut, or that is between labels that the model treats alike, counts for nothing.
-- Grain: one row per feature and bin that has any rows.
-- Parameters:
--   model: The model's name.
--   before: The name of a table or view with the model's features as columns, such as the training rows.
--   after: The name of the table or view to compare with it.
--   bins: The maximum number of bins for a feature, besides those of missing values and unseen labels, from 1 to 10,000.
-- Columns:
--   feature: The name of the feature.
--   psi: The feature's population stability index: the sum of bin_psi over its bins. It is the same in each of its rows.
--   bin: The bin's number, starting from 1. Numbers are in their order, and labels the most frequent first.
--   label: The bin in words. (other labels) holds the unseen labels and those that the model treats like them.
--   low: The numbers in the bin are above this boundary. NULL if there is none.
--   high: The numbers in the bin are at most this boundary. NULL if there is none.
--   n_before: The number of rows of the first set in the bin.
--   n_after: The number of rows of the second set in the bin.
--   share_before: The share of the first set that is in the bin.
--   share_after: The share of the second set that is in the bin.
--   bin_psi: `(share_after - share_before) * ln(share_after / share_before)`. An empty side counts as half a row.
--   missing_before: The share of the first set in which the feature is missing. The same in each of its rows.
--   missing_after: The same for the second set.
--   unseen_before: The share of the first set with a label that the model has not seen. NULL for a numeric feature.
--   unseen_after: The same for the second set.

create or replace macro fql.stability(model, before, after, bins := 10) as table
    -- Named here, so that they may be views over another macro: DuckDB refuses a macro within itself.
    with fql_before as (
        select * from query_table(before)
    ),

    fql_after as (
        select * from query_table(after)
    ),

    fql_none_before as (
        select * from query_table(before) limit 0  -- noqa: AM09
    ),

    fql_none_after as (
        select * from query_table(after) limit 0  -- noqa: AM09
    ),

    fql_encoded_before as materialized (
        select * rename (row_key as row_id)
        from
            fql_private.encoded(
                model, 'fql_before', 'fql_none_before', null, null, fql_private.count_error('bins', bins, 10000)
            )
    ),

    fql_encoded_after as materialized (
        select * rename (row_key as row_id)
        from fql_private.encoded(model, 'fql_after', 'fql_none_after', null, null, null)
    ),

    fql_cuts as materialized (
        select * from fql_private.stability_cuts(model, bins)
    ),

    fql_counts as materialized (
        select
            *,
            false as is_after
        from fql_private.value_counts('fql_encoded_before', 'fql_cuts')
        union all
        select
            *,
            true as is_after
        from fql_private.value_counts('fql_encoded_after', 'fql_cuts')
    )

    select * from fql_private.shifts(model, 'fql_counts', 'fql_cuts', bins)
    union all by name
    select * rename (output as feature) from fql_private.guard((
        select case when count(distinct c.is_after) < 2 then 'Both sets must have some rows.' end
        from fql_counts as c
    ));
