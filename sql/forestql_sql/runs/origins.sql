-- What produced one or two runs. `means_name` names their fql_private.run_means. A table that does not say, and that
-- fql.runs does not know, is taken to be on the scale of the models that have its baseline.
-- Grain: one row per run, period and origin.

create or replace macro fql_private.origins(means_name, first_run, second_run) as table
    with fql_said as (
        select distinct
            m.is_after,
            m.part,
            m.origin
        from query_table(means_name) as m
    ),

    fql_known as (
        select
            s.is_after,
            s.part,
            case when s.is_after then second_run else first_run end as run,
            case
                when s.is_after then fql_private.run_record(second_run) else fql_private.run_record(first_run)
            end as stored,
            s.origin
        from fql_said as s
    ),

    fql_baseline_scales as (
        select
            m.is_after,
            min(s.scale) as scale
        from query_table(means_name) as m
        inner join fql.outputs as o on m.output = o.output and abs(m.mean - o.baseline) <= 1e-9 * abs(o.baseline)
        inner join fql.models as s on o.model = s.model
        where m.feature = '(baseline)'
        group by m.is_after
        having count(distinct s.scale) = 1
    )

    select
        k.is_after,
        k.part,
        k.run,
        k.stored['key'] as stored_key,
        fql_private.known_origin(k.origin, k.stored) as said,
        struct_update(said, scale := coalesce(said['scale'], b.scale)) as origin
    from fql_known as k
    left join fql_baseline_scales as b on k.is_after = b.is_after;
