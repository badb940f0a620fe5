-- Which features moved the mean score from each period of a run to the next, or from one run to another. To take the
-- periods from a business table instead, see fql.drift_within.
-- Grain: one row per period, output and feature, plus one whose feature is (baseline). The first period of a single run
-- has NULL for all that describes the period before it.
-- Parameters:
--   before: The name of an explain result: a table, a view, a CTE or a Parquet path. Alone, it must have periods.
--   after: The name of a later result.
--   model: A model in the store. Where it was retrained to or from another, it explains the other's rows too, which splits
--       the change into rows_change and model_change.
--   method: The run's method, for that purpose: path or shap.
--   scale: Likewise its scale: score or prediction.
-- Columns:
--   output: The class or target.
--   feature: The name of the feature, or (baseline), which changes only in a retrain.
--   mean_before: The feature's mean contribution in the first period. These means add up to that period's mean score.
--   mean_after: The feature's mean contribution in the second period.
--   change: `mean_after - mean_before`. The changes add up to the change in the mean score.
--   standard_error: The standard error of the change, assuming that rows are independent.
--   missing_before: The share of the first period's rows in which the feature is missing.
--   missing_after: The share of the second period's rows in which the feature is missing.
--   missing_change: `missing_after - missing_before`. A large change suggests a problem in the data feed rather than a
--       real change.
--   n_before: The number of rows in the first period.
--   n_after: The number of rows in the second period.
--   unseen_before: The share of the first period's rows in which the feature has a label that the model did not see.
--   unseen_after: The same share in the second period.
--   unseen_change: `unseen_after - unseen_before`. A rise suggests that the data feed spells its labels differently.
--   step: The second period's number, in order from 1.
--   period_before: The first period. NULL if its run has no periods.
--   period: The second period.
--   model_id_before: The id of the model that explained the first period.
--   model_id: The id of the model that explained the second period.
--   spans_retrain: Whether those two differ.
--   rows_change: The part of the change that is due to the rows: how far one model's mean contribution moves between the
--       two periods. Across a retrain, it is NULL unless `model` is one of the two, and the other's run has its features.
--   model_change: The rest of the change, which is due to the retrain.

create or replace macro fql.drift(before, after := null, model := null, method := 'path', scale := 'score') as table
    with fql_explained as (
        select
            *,
            null as segment
        from fql_private.two_runs(before, after)
    ),

    fql_again as (
        select * from fql_private.two_runs(before, after)
    ),

    fql_once_more as (
        select * from fql_private.two_runs(before, after)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    ),

    fql_origins as materialized (
        select * from fql_private.origins('fql_means', before, coalesce(after, before))
    ),

    fql_periods as materialized (
        select * from fql_private.periods('fql_means', 'fql_origins')
    ),

    fql_changes as materialized (
        select * from fql_private.period_changes('fql_means', 'fql_periods')
    ),

    fql_reexplained as materialized (
        select * from query(case
            when model is null
                then 'select 0 as step, '''' as output, '''' as feature, '''' as model_id, 0e0 as mean limit 0'
            else format(
                'from fql_private.reexplained({})',
                fql_private.quoted_list([model, method, scale, 'fql_once_more', 'fql_periods'])
            )
        end)
    ),

    fql_split as (
        select
            c.* exclude (fql_is_one_sided),
            -- The model that explains both periods may lack a feature that the other has.
            case
                when not c.spans_retrain then c.change
                when bool_or(earlier.mean is not null) over whole_step then c.mean_after - coalesce(earlier.mean, 0)
                when bool_or(later.mean is not null) over whole_step then coalesce(later.mean, 0) - c.mean_before
            end as rows_change
        from fql_changes as c
        left join fql_reexplained as earlier
            on
                c.step - 1 = earlier.step and c.model_id = earlier.model_id
                and c.output = earlier.output and c.feature = earlier.feature
        left join fql_reexplained as later
            on
                c.step = later.step and c.model_id_before = later.model_id
                and c.output = later.output and c.feature = later.feature
        where c.step > 1 or after is null
        window whole_step as (partition by c.step)
    )

    select
        s.*,
        s.change - s.rows_change as model_change
    from fql_split as s
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins'),
        fql_private.keys_error('fql_means', 'fql_again', before, after),
        fql_private.periods_error('fql_changes', 'fql_periods', '''' || before || '''', '''' || after || '''')
    ));
