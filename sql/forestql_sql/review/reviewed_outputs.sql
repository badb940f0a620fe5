-- The outputs of the models whose predictions are in a relation. Of a model that has been replaced or removed, only
-- fql.versions is left, so the rest is read from the outputs' names. `target_index` says which of the list `target_names`
-- an output is measured against: by name if they are the names of the model's targets, and otherwise in order.
-- Grain: one row per version of a model and output.

create or replace macro fql_private.reviewed_outputs(predictions, target_names) as table
    with fql_found as materialized (
        select distinct
            p.model_id,
            p.output::varchar collate "binary" as output
        from query_table(predictions) as p
    ),

    fql_cutoffs as (
        select
            v.model_id,
            unnest(  -- noqa: AL03
                from_json(v.cutoffs, '[{"output": "varchar", "cutoff": "double", "is_inclusive": "boolean"}]'),
                recursive := true
            )
        from fql.versions as v
    ),

    fql_described as (
        select
            f.model_id,
            f.output,
            v.model,
            v.version,
            v.task,
            o.model is null as is_retired,
            o.position,
            o.other_label,
            c.cutoff,
            c.is_inclusive as cutoff_is_inclusive,
            m.n_outputs,
            fql_private.review_error(v.model, v.estimator, m.link, m.scale) as refusal,
            coalesce(o.target, v.target, case when v.task = 'regression' then f.output end, split_part(f.output, '=', 1))
                as target,
            case
                when v.task = 'regression' then null
                when v.target is not null then f.output
                else coalesce(o.label, regexp_replace(f.output, '^[^=]*=', ''))
            end as label
        from fql_found as f
        left join fql.versions as v on f.model_id = v.model_id
        left join fql_cutoffs as c on f.model_id = c.model_id and encode(f.output) = encode(c.output)
        left join fql.models as m on f.model_id = m.model_id
        left join fql.outputs as o on m.model = o.model and f.output = o.output
    ),

    fql_targets as (
        select
            d.model_id,
            d.target,
            count(*) as n_classes,
            count(*) over (partition by d.model_id) as n_targets,
            list_position(list_transform(target_names, lambda name: encode(name)), encode(d.target)) as by_name,
            count(by_name) over (partition by d.model_id) as n_named,
            row_number() over (partition by d.model_id order by min(d.position) asc) as in_order
        from fql_described as d
        group by d.model_id, d.target
    )

    select
        d.* exclude (position, n_outputs, refusal),
        (row_number() over (
            order by d.model asc, d.version asc, d.position asc, try_cast(d.label as double) asc, d.output asc
        ))::integer as output_id,
        t.n_classes,
        t.n_targets,
        case when t.n_named = t.n_targets then t.by_name else t.in_order end as target_index,
        case
            when d.model is null then concat('The predictions are of a model that this store never had: ', d.model_id, '.')
            when d.refusal is not null then d.refusal
            when
                count(*) over (partition by d.model_id) < d.n_outputs
                or (d.task = 'multiclass' and t.n_targets = 1 and t.n_classes < 3)
                then
                    concat('The predictions lack some outputs of model ''', d.model, '''. Do not filter them by output.')
            when t.n_targets <> len(target_names)
                then concat('Model ''', d.model, ''' predicts ', t.n_targets, ', but target has ', len(target_names), '.')
            when d.is_retired and t.n_targets > greatest(t.n_named, 1)
                then concat('Model ''', d.model, ''' was replaced, so its targets match by name, as ''', d.target, '''.')
        end as error_message
    from fql_described as d
    inner join fql_targets as t on d.model_id = t.model_id and d.target = t.target;
