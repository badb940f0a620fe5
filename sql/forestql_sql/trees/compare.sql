-- What changed between two models, from their trees alone. Features are aligned by name. For what changed on given
-- rows, see fql.compare_runs, fql.compare_rows and fql.compare_decisions.
-- Grain: one row for each feature of either model.
-- Parameters:
--   before: The first model's name.
--   after: The second model's name.
-- Columns:
--   feature: The column.
--   status: kept, added or dropped.
--   importance_before: Its share of the first model's gain. NULL if that model lacks it.
--   importance_after: The same for the second model.
--   importance_change: The second less the first, where a model that lacks it counts as 0.
--   cutoff_before: A number's dominant cutoff in the first model: the threshold with the most gain.
--   cutoff_after: The same for the second model.
--   cutoff_share_before: That threshold's share of the gain of all the feature's thresholds.
--   cutoff_share_after: The same for the second model.
--   label_before: The label of a category that most raises an output in the first model.
--   label_after: The same for the second model.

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
        a.label as label_after
    from fql_private.profile(before) as b
    full join fql_private.profile(after) as a on b.name = a.name
    union all by name
    select null::varchar as feature
    from fql_private.guard(
        coalesce(fql_private.model_error(before), fql_private.model_error(after))
    );
