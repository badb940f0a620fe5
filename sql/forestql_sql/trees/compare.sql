-- Compares two models using only their trees. Features are matched by name. To compare the models on particular rows,
-- see fql.compare_runs, fql.compare_rows and fql.compare_decisions.
-- Grain: one row per feature of either model.
-- Parameters:
--   before: The first model's name.
--   after: The second model's name.
-- Columns:
--   feature: The name of the feature.
--   status: Whether the second model kept, added or dropped the feature.
--   importance_before: The feature's share of the first model's gain. NULL if that model does not have the feature.
--   importance_after: The feature's share of the second model's gain. NULL if that model does not have the feature.
--   importance_change: `importance_after - importance_before`, with NULL counted as 0.
--   cutoff_before: The dominant cutoff of a numeric feature in the first model: the threshold with the most gain.
--   cutoff_after: The dominant cutoff in the second model.
--   cutoff_share_before: The dominant cutoff's share of the gain of all the feature's thresholds, in the first model.
--   cutoff_share_after: The dominant cutoff's share of that gain in the second model.
--   label_before: The label of a categorical feature that raises an output most in the first model.
--   label_after: The label that raises an output most in the second model.
--   cutoff_text_before: The first model's dominant cutoff as a date or a time in UTC. NULL if the feature is neither.
--   cutoff_text_after: The second model's dominant cutoff as a date or a time.

create or replace macro fql.compare(before, after) as table
    select
        coalesce(a.feature, b.feature) as feature,
        case when b.name is null then 'added' when a.name is null then 'dropped' else 'kept' end as status,
        b.importance as importance_before,
        a.importance as importance_after,
        coalesce(a.importance, 0) - coalesce(b.importance, 0) as importance_change,
        b.cutoff as cutoff_before,
        a.cutoff as cutoff_after,
        b.cutoff_share as cutoff_share_before,
        a.cutoff_share as cutoff_share_after,
        b.label as label_before,
        a.label as label_after,
        first_times.text as cutoff_text_before,
        second_times.text as cutoff_text_after
    from fql_private.profile(before) as b
    full join fql_private.profile(after) as a on b.name = a.name
    left join fql_private.time_cutoffs(before) as first_times
        on b.feature = first_times.feature and b.cutoff = first_times.threshold
    left join fql_private.time_cutoffs(after) as second_times
        on a.feature = second_times.feature and a.cutoff = second_times.threshold
    union all by name
    select null::varchar as feature
    from fql_private.guard(
        coalesce(fql_private.model_error(before), fql_private.model_error(after))
    );
