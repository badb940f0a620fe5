-- Each period beside the one before it, with most columns of fql.drift. `means` names their fql_private.run_means, and
-- `periods` their fql_private.periods. A feature that a period's model does not have contributes 0 there.
-- Grain: one row per period, output and feature of it or of the period before.

create or replace macro fql_private.period_changes(means, periods) as table
    with fql_stepped as materialized (
        select
            m.output,
            m.feature,
            m.n_rows,
            m.mean,
            m.variance,
            m.missing,
            m.unseen,
            p.step
        from query_table(means) as m
        inner join query_table(periods) as p on m.part = p.part
    ),

    fql_cells as (
        select
            coalesce(a.step, b.step + 1) as step,
            coalesce(a.output, b.output) as output,
            coalesce(a.feature, b.feature) as feature,
            a,
            b
        from fql_stepped as b
        full join fql_stepped as a on b.step + 1 = a.step and b.output = a.output and b.feature = a.feature
    ),

    fql_paired as (
        select
            c.*,
            c.feature = '(baseline)' as is_baseline,
            own as own_period,
            earlier,
            coalesce(earlier.model_id <> own.model_id, false) as is_retrained
        from fql_cells as c
        inner join query_table(periods) as own on c.step = own.step
        left join query_table(periods) as earlier on c.step - 1 = earlier.step
    )

    select
        p.output,
        p.feature,
        case when p.step > 1 then coalesce(p.b.mean, 0) end as mean_before,
        coalesce(p.a.mean, 0) as mean_after,
        -- One model's baseline differs only by rounding.
        (mean_after - mean_before) * (p.is_retrained or not p.is_baseline)::integer + 0 as change,
        sqrt(
            case when p.b.n_rows is null and p.step > 1 then 0 else p.b.variance / p.b.n_rows end
            + case when p.a.n_rows is null then 0 else p.a.variance / p.a.n_rows end
        ) as standard_error,
        case when not p.is_baseline then p.b.missing end as missing_before,
        case when not p.is_baseline then p.a.missing end as missing_after,
        missing_after - missing_before as missing_change,
        p.earlier.n_rows as n_before,
        p.own_period.n_rows as n_after,
        case when not p.is_baseline then p.b.unseen end as unseen_before,
        case when not p.is_baseline then p.a.unseen end as unseen_after,
        unseen_after - unseen_before as unseen_change,
        p.step,
        p.earlier.period as period_before,
        p.own_period['period'] as period,
        p.earlier.model_id as model_id_before,
        p.own_period['model_id'] as model_id,
        p.is_retrained as spans_retrain,
        p.step > 1 and (p.a.n_rows is null or p.b.n_rows is null) as fql_is_one_sided
    from fql_paired as p;
