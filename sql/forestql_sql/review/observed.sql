-- Predictions with what happened, and with what the model decided. `predictions` names a relation with row_id, model_id,
-- output, prediction, segment and truths, and `outputs` its fql_private.reviewed_outputs.
--   part: A hash of the output and the segment, which stands for them where rows are grouped.
--   outcome: As in fql_private.outcomes.
--   is_predicted: Whether the output's class is the one that is predicted. Ties go as in fql_private.decision_rule.
--   is_selected: The same, unless a cutoff is given for a target with more than two classes.
-- Grain: that of the predictions.

create or replace macro fql_private.observed(predictions, outputs, given_cutoff) as table
    with fql_with_truth as not materialized (
        select
            p.row_id,
            p.segment,
            p.prediction,
            p.truths[o.target_index] as truth,
            o.output_id,
            o.n_classes,
            o.label is null as is_number,
            hash(o.model_id, o.target_index) as target_id
        from query_table(predictions) as p
        inner join query_table(outputs) as o on p.model_id = o.model_id and p.output::varchar collate "binary" = o.output
    ),

    -- Only classes, and numbers that are not finite, are read as text.
    fql_written as materialized (
        select distinct
            t.output_id,
            fql_private.exact_hash(t.truth) as truth_id,
            t.truth::varchar collate "binary" as written
        from (
            select distinct
                every.output_id,
                every.truth,
                fql_private.spelling(every.truth) as spelling
            from fql_with_truth as every
            where not every.is_number or isfinite(try_cast(every.truth as double)) is not true
        ) as t
    ),

    -- A model that was replaced has left no record of its negative class.
    fql_other_classes as (
        select
            w.output_id,
            min(w.written) as label
        from fql_written as w
        inner join query_table(outputs) as o on w.output_id = o.output_id
        where o.n_classes = 1 and o.label is not null and fql_private.class_of(w.written, [o.label]) is null
        group by w.output_id
    ),

    fql_classes as (
        select
            o.*,
            coalesce(o.other_label, seen.label) as other,
            list(o.label) over (partition by o.model_id, o.target) as own_labels
        from query_table(outputs) as o
        left join fql_other_classes as seen on o.output_id = seen.output_id
    ),

    fql_readings as materialized (
        select
            w.output_id,
            w.truth_id,
            list_sort(list_distinct(list_append(c.own_labels, c.other))) as labels,
            (fql_private.class_of(w.written, labels) = c.label)::double as outcome,
            fql_private.target_error(w.written, nullif(labels, [])) as error_message,
            coalesce(given_cutoff::double, case
                when c.label is not null then coalesce(c.cutoff, case when c.n_classes = 1 then 0.5 end)
            end) as cutoff,
            given_cutoff is null and coalesce(
                c.cutoff_is_inclusive,
                try_cast(c.label as double) < try_cast(c.other as double),
                encode(c.label) < encode(c.other), false
            ) as wins_ties
        from fql_written as w
        inner join fql_classes as c on w.output_id = c.output_id
    ),

    fql_ranked as (
        select
            t.*,
            null::boolean as is_top
        from fql_with_truth as t
        where t.n_classes = 1
        union all
        select
            t.*,
            row_number() over (partition by t.target_id, t.row_id order by round(t.prediction, 12) desc, t.output_id asc)
            = 1 as is_top
        from fql_with_truth as t
        where t.n_classes > 1
    ),

    fql_read as (
        select
            t.*,
            r.cutoff,
            r.error_message,
            case when t.is_number then try_cast(t.truth as double) else r.outcome end as number,
            t.prediction > r.cutoff + case when r.wins_ties then -1e-12 else 1e-12 end as is_above
        from fql_ranked as t
        left join fql_readings as r
            on t.output_id = r.output_id and fql_private.exact_hash(t.truth) = r.truth_id
    )

    select
        r.output_id,
        r.segment,
        hash(r.output_id, fql_private.exact_hash(r.segment)) as part,
        r.prediction,
        r.cutoff,
        case
            when r.error_message is not null then error('forestql: ' || r.error_message)
            when not isnan(r.number) then r.number
        end as outcome,
        coalesce(r.is_top, r.is_above) as is_predicted,
        coalesce(r.is_above, r.is_top) as is_selected
    from fql_read as r;
