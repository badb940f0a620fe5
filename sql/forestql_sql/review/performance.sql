-- How well the predictions match what happened, overall or in each segment or period. The values equal scikit-learn's.
-- Rows whose outcome is NULL are counted in n_unknown, and take part only in the selection rate and ratio.
-- Grain: one row per model, output, segment and metric, and for the calibration curve per bin.
-- Parameters:
--   model: The model's name, or a list of names. With `stored`, NULL stands for every model in the rows.
--   rows: The name of a table or view with the target and the model's features as columns.
--   target: The name of the column with the true outcome, or a list of names if the model has several targets.
--   segment: The name of the column to group by, or a list of names.
--   metric: A metric's name, or a list of names. scikit-learn's names work too. By default, all that suit the model,
--       except calibration_curve.
--   cutoff: The probability above which a row is selected. By default, the model's own decision.
--   stored: If true, the rows are a result of predict that is joined to the outcomes, and need no features. Each
--       version of a model is measured on its own, even if it has since been replaced.
-- Columns:
--   model: The model's name.
--   output: The class or target. With more than two classes, each is measured against the rest, and (all) stands for
--       them together.
--   segment: The segment's value, in its column's own type. NULL is a segment too. With several columns, it is their
--       values as one text, and the result also has each of the columns.
--   metric: For a classifier: auc, average_precision, log_loss, brier, calibration_error, accuracy, balanced_accuracy,
--       precision, recall, f1, false_positive_rate, selection_rate or selection_ratio. In regression: r2, mae, mse or
--       rmse. For both: mean_prediction, target_mean, bias or calibration_curve.
--   value: The metric's value. NULL if it is undefined, as auc is in a segment with one class.
--   n_rows: The number of rows that the value was computed from.
--   n_unknown: The number of rows in the segment whose outcome is not known.
--   cutoff: The probability above which rows were selected. NULL if the metric does not depend on one.
--   bin: For calibration_curve, which tenth of the rows this is, from 1 for the lowest predictions. Its value is the
--       mean target of those rows. Equal predictions share a bin.
--   bin_prediction: The mean prediction in the bin.
--   version: The model's version in fql.versions.
--   model_id: The id of that version.

create or replace macro fql.performance(
    model, rows, target, segment := null, metric := null, cutoff := null, stored := false
) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_given as (
        select * from query_table(rows)
    ),

    fql_no_given as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_has_columns as materialized (
        select * from
            fql_private.table_columns('fql_no_given', list_concat(
                fql_private.name_list(target), fql_private.name_list(segment),
                case when stored then ['row_key', 'output', 'prediction', 'model', 'model_id'] end
            ), null)
        where fql_private.require(coalesce(
            case when coalesce(len(fql_private.name_list(model)), 0) = 0 and not stored then 'Name a model.' end,
            fql_private.performance_error(fql_private.name_list(target), fql_private.name_list(segment), cutoff)
        ))
    ),

    fql_reviewed as (
        select r.*
        from fql_has_columns  -- noqa: ST11
        cross join fql_private.with_truths('fql_given', fql_private.name_list(target), fql_private.name_list(segment)) as r
    ),

    fql_predictions as materialized (
        select * from query(format(
            'from {}({}::varchar[], ''fql_reviewed'')',
            case when stored then 'fql_private.past_predictions' else 'fql_private.new_predictions' end,
            coalesce('[' || fql_private.quoted_list(list_distinct(fql_private.name_list(model))) || ']', 'null')
        ))
    ),

    fql_measures as materialized (
        select * from fql_private.measures('fql_predictions', fql_private.name_list(target), metric, cutoff)
    ),

    fql_absent as (
        select min(asked.name) as name
        from unnest(fql_private.name_list(model)) as asked (name)
        where asked.name not in (select m.model from fql_measures as m)
    ),

    fql_error as (
        select
            coalesce(
                case when stored then fql_private.history_error('fql_predictions') end,
                case when stored then 'The rows have no predictions of model ''' || a.name || '''.' end,
                case when not exists (select 1 from fql_measures) then 'There are no rows, and performance needs some.' end
            ) as message
        from fql_absent as a
    )

    select * from
        query(
            case
                when len(fql_private.name_list(segment)) > 1
                    then format(
                        'select * exclude (sort_key) replace (fql_private.segment_text([{}]) as segment), '
                        || 'unnest(m.segment) from fql_measures as m',
                        list_aggregate(list_transform(fql_private.name_list(segment), lambda name: (
                            'm.segment.' || fql_private.quoted_name(name) || '::varchar'
                        )), 'string_agg')
                    )
                else 'select * exclude (sort_key) from fql_measures'
            end
        )
    union all by name
    select * from fql_private.guard((select e.message from fql_error as e));
