-- A feature's main cutoff and its effect, in numbers and as a sentence. The feature's partial dependence curve is divided
-- in two where that explains most of it, and each side is averaged over the values that the rows have there. So the two
-- predictions differ only in this feature. They describe the model, and not what a change would do in the world.
-- Grain: one row per output.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   feature: The name of the feature.
--   targets: A list of names for what the model predicts, in case it was fitted on a target with no name.
-- Columns:
--   output: The class or target.
--   feature: The name of the feature.
--   operator: The finding's condition: >, >=, < or <= with a cutoff, "in" with labels, or "is missing". NULL if the feature
--       makes no difference on average.
--   cutoff: The number in the condition. It is one of the model's thresholds, rounded, or the nearest value in the rows.
--   labels: The labels in the condition, the strongest first. NULL among them stands for a missing value.
--   support: The share of the rows that meet the condition.
--   prediction_without: The mean prediction if every row had a value on the other side. Missing numbers are on neither
--       side of a cutoff, and only the 50 most common labels count.
--   prediction_with: The mean prediction if every row had a value that meets the condition.
--   sentence: The finding, in the words of fql.annotations.

create or replace macro fql.findings(model, rows, feature, targets := null) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_finding_rows as (
        select * from query_table(rows)
    ),

    fql_no_finding_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_finding_curves as materialized (
        select
            d.output,
            d.feature,
            d.value,
            case when d.value is null then d.value_text end as label,
            d.prediction
        from fql.partial_dependence(model, 'fql_finding_rows', feature) as d
    ),

    fql_finding_values as materialized (
        select * rename (row_key as row_id)
        from fql_private.encoded(model, 'fql_finding_rows', 'fql_no_finding_rows', null, null, null)
    ),

    fql_finding_tallies as materialized (
        select
            f.feature,
            case when f.kind = 'number' then v.value + 0.0 end as value,
            -- An unseen label must match no point of the curve, not even the missing one.
            case when f.kind = 'category' and v.code <> fql_private.missing_code() then coalesce(l.label, '(unseen)') end
                as label,
            count(*) as n_rows
        from fql_private.feature_values('fql_finding_values') as v
        inner join fql.features as f on f.model = model and f.feature = feature and v.position = f.position
        left join fql.labels as l
            on l.model = model and f.feature = l.feature and v.code = l.code + fql_private.first_label_code()
        group by all
    )

    select * from fql_private.worded_steps(model, 'fql_finding_curves', 'fql_finding_tallies', targets)
    union all by name
    select * from fql_private.guard(
        coalesce(fql_private.model_error(model), fql_private.feature_error(model, feature, null))
    );
