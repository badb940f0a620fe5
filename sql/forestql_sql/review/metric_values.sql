-- Every metric's value, whether or not it suits the model. The three names are those of fql_private.observed,
-- reviewed_outputs and ranking. A target with more than two classes is also measured as a whole, under the output_id of
-- its first class.
-- Grain: one row per output or whole target, segment and metric.

create or replace macro fql_private.metric_values(observed, outputs, bins) as table
    with fql_totals as (
        select
            o.part,
            first(o.output_id) as output_id,
            first(o.segment) as segment,
            first(o.cutoff) as cutoff,
            count(o.outcome) as n_rows,
            count(*) - count(o.outcome) as n_unknown,
            sum(o.outcome) as n_positive,
            case when min(o.outcome) < max(o.outcome) then var_pop(o.outcome) end as variance,
            avg(o.prediction - o.outcome) as bias,
            avg(abs(o.prediction - o.outcome)) as mae,
            avg((o.prediction - o.outcome) * (o.prediction - o.outcome)) as mse,
            -- scikit-learn keeps probabilities this far from 0 and 1.
            avg(-o.outcome * ln(least(greatest(o.prediction, 2 ** -52), 1))) as positive_loss,
            avg((o.outcome - 1) * ln(least(greatest(1 - o.prediction, 2 ** -52), 1))) as negative_loss,
            avg(o.is_selected::integer) as selection_rate,
            sum(o.is_selected::integer * o.outcome) as true_positives,
            sum(o.is_selected::integer * (1 - o.outcome)) as false_positives,
            sum(o.is_predicted::integer * o.outcome) as hits
        from query_table(observed) as o
        group by o.part
    ),

    fql_areas as (
        select
            b.part,
            first(b.auc) as auc,
            first(b.average_precision) as average_precision,
            sum(b.n_rows * abs(b.mean_prediction - b.target_mean)) / sum(b.n_rows) as calibration_error
        from query_table(bins) as b
        group by b.part
    ),

    fql_by_output as materialized (
        select
            t.*,
            o.n_classes,
            hash(o.model_id, o.target_index, fql_private.exact_hash(t.segment)) as whole_id,
            false as is_whole,
            1 - t.mse / nullif(t.variance, 0) as r2,
            sqrt(t.mse) as rmse,
            a.auc,
            a.average_precision,
            t.positive_loss + t.negative_loss as log_loss,
            t.mse as brier,
            a.calibration_error,
            (t.true_positives + t.n_rows - t.n_positive - t.false_positives) / t.n_rows as accuracy,
            t.true_positives / nullif(t.true_positives + t.false_positives, 0) as precision,
            t.true_positives / nullif(t.n_positive, 0) as recall,
            2 * t.true_positives / nullif(t.n_positive + t.true_positives + t.false_positives, 0) as f1,
            t.false_positives / nullif(t.n_rows - t.n_positive, 0) as false_positive_rate,
            t.selection_rate / nullif(max(t.selection_rate) over (partition by t.output_id), 0) as selection_ratio,
            t.n_positive / t.n_rows + t.bias as mean_prediction,
            t.n_positive / t.n_rows as target_mean,
            null::double as calibration_curve
        from fql_totals as t
        inner join query_table(outputs) as o on t.output_id = o.output_id
        left join fql_areas as a on t.part = a.part
    ),

    fql_all as (
        select
            c.*,
            (c.recall + 1 - c.false_positive_rate) / 2 as balanced_accuracy
        from fql_by_output as c
        union all by name
        select
            true as is_whole,
            min(c.output_id) as output_id,
            first(c.segment) as segment,
            first(c.cutoff) as cutoff,
            first(c.n_rows) as n_rows,
            first(c.n_unknown) as n_unknown,
            avg(c.auc) as auc,
            avg(c.average_precision) as average_precision,
            sum(c.positive_loss) as log_loss,
            sum(c.brier) as brier,
            avg(c.calibration_error) as calibration_error,
            sum(c.hits) / first(c.n_rows) as accuracy,
            avg(c.hits / nullif(c.n_positive, 0)) as balanced_accuracy,
            -- As in scikit-learn, these are means over the classes that occur or are selected, with 0 where undefined.
            sum(coalesce(c.precision, 0)) / nullif(count(c.f1), 0) as precision,
            sum(coalesce(c.recall, 0)) / nullif(count(c.f1), 0) as recall,
            avg(c.f1) as f1
        from fql_by_output as c
        where c.n_classes > 1
        group by c.whole_id
    )

    select
        part,
        output_id,
        is_whole,
        segment,
        cutoff,
        n_rows,
        n_unknown,
        metric,
        value
    from fql_all unpivot include nulls (value for metric in (
        r2, mae, mse, rmse, auc, average_precision, log_loss, brier, calibration_error, accuracy, balanced_accuracy,
        precision, recall, f1, false_positive_rate, selection_rate, selection_ratio, mean_prediction, target_mean, bias,
        calibration_curve
    ));
