-- Thresholds binned and weighted by gain, for each chirality. Is-missing splits get a line with no bin.
-- Grain: as fql.threshold_histograms. A NULL feature asks for all of them.

create or replace macro fql_private.histograms(model, feature, bins, rule, low, high) as table
    with fql_bins as materialized (
        select * from fql_private.bins(model, feature, bins, low, high)
    ),

    fql_totals as materialized (
        select
            s.output,
            s.feature,
            case when rule = 'majority' then s.majority_side else s.chirality end as chirality,
            case when s.split_kind = 'number' then b.bin end as bin,
            count(*) as n_splits,
            sum(s.gain) as weight,
            sum(s.gain) filter (where s.effect = 0) as tied_weight
        from fql.splits as s
        asof left join fql_bins as b on s.feature = b.feature and s.threshold >= b.low
        where s.model = model and (feature is null or s.feature = feature) and s.split_kind <> 'category'
        group by all
    ),

    fql_all_bins as (
        select * from fql_bins
        union all by name
        select distinct t.feature from fql_totals as t
        where t.bin is null
    )

    select
        o.model,
        o.output,
        b.feature,
        sides.chirality,
        b.bin,
        b.low,
        b.high,
        coalesce(t.n_splits, 0) as n_splits,
        coalesce(t.weight, 0) as weight,
        coalesce(t.weight / nullif(sum(t.weight) over (partition by o.output, b.feature), 0), 0) as share,
        coalesce(t.tied_weight, 0) as tied_weight
    from fql_all_bins as b
    cross join (values ('greater'), ('less_equal')) as sides (chirality)
    inner join fql.outputs as o on o.model = model
    left join fql_totals as t
        on
            o.output = t.output
            and b.feature = t.feature
            and sides.chirality = t.chirality
            and b.bin is not distinct from t.bin
    order by o.position, b.feature, sides.chirality, b.bin;
