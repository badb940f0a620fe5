-- The rows of fql.performance, from predictions as fql_private.observed takes them. explanations/metrics.py is the same in
-- Python, for permutation importance.
-- Grain: that of fql.performance.

create or replace macro fql_private.measures(predictions, target_names, metric_names, given_cutoff) as table
    with fql_outputs as materialized (
        select * from fql_private.reviewed_outputs(predictions, target_names)
    ),

    fql_metrics as materialized (
        select distinct
            m.* exclude (name),
            o.output_id
        from fql_private.chosen_metrics(metric_names) as m
        inner join fql_outputs as o on m.task = o.task
    ),

    fql_errors as materialized (
        select * from fql_private.guard(coalesce(
            (select min(o.error_message) from fql_outputs as o),
            (select min(m.error_message) from fql_metrics as m),
            (
                select min('Model ''' || o.model || ''' predicts a number, and a cutoff is for classifiers.')
                from fql_outputs as o
                where o.label is null and given_cutoff is not null
            )
        ))
    ),

    fql_observed as materialized (
        select * from fql_private.observed(predictions, 'fql_outputs', given_cutoff)
        where not exists (select 1 from fql_errors)
    ),

    -- Sorting is the slow step, so it is left out where no metric needs it.
    fql_to_rank as (
        select * from fql_observed as o
        where o.output_id in (
            select m.output_id from fql_metrics as m
            where m.metric in ('auc', 'average_precision', 'calibration_error', 'calibration_curve')
        )
    ),

    fql_bins as materialized (
        select * from fql_private.ranking('fql_to_rank')
    ),

    fql_values as (
        select * from fql_private.metric_values('fql_observed', 'fql_outputs', 'fql_bins')
    )

    select
        o.model,
        case
            when not v.is_whole then o.output
            when o.n_targets = 1 then '(all)'
            else o.target || '=(all)'
        end as output,
        v.segment,
        v.metric,
        case when v.metric = 'calibration_curve' then b.target_mean else v.value end as value,
        coalesce(b.n_rows, v.n_rows + case when starts_with(v.metric, 'selection') then v.n_unknown else 0 end)::bigint
            as n_rows,
        v.n_unknown,
        case when m.needs_decision and (o.n_classes = 1 or m.level <> 'target') then v.cutoff end as cutoff,
        b.bin,
        b.mean_prediction as bin_prediction,
        o.version,
        o.model_id,
        [v.output_id, (not v.is_whole)::integer, m.position, b.bin] as sort_key
    from fql_values as v
    inner join fql_outputs as o on v.output_id = o.output_id
    inner join fql_metrics as m on v.output_id = m.output_id and v.metric = m.metric
    left join fql_bins as b on v.part = b.part and v.metric = 'calibration_curve'
    where o.n_classes = 1 or m.level in ('both', case when v.is_whole then 'target' else 'class' end)
    union all by name
    select * from fql_errors;
