-- Thresholds, binned and weighted by gain, for each chirality. Splits that only test for a missing value get a row
-- whose bin is NULL.
-- Grain: as fql.threshold_histograms. A NULL feature selects all features.

create or replace macro fql_private.histograms(model, feature, bins, rule, low, high) as table
    with fql_bins as materialized (
        select * from fql_private.bins(model, feature, bins, low, high)
    ),

    fql_imputed_ranges as materialized (
        select * from fql_private.imputed_ranges(model, feature)
    ),

    fql_totals as materialized (
        select
            s.output,
            s.feature,
            case when rule = 'majority' then s.majority_side else s.chirality end as chirality,
            case when s.split_kind = 'number' then b.bin end as bin,
            count(*) as n_splits,
            sum(s.gain) as weight,
            sum(s.gain) filter (where s.effect = 0) as tied_weight,
            greatest(sum(s.gain) filter (where s.effect <> 0), 0) as directed_weight,
            sum(s.gain) filter (where s.boundary between i.low and i.high) as imputed_weight,
            min(s.threshold) as min_threshold,
            max(s.threshold) as max_threshold,
            min(s.boundary) as min_boundary,
            max(s.boundary) as max_boundary
        from fql.splits as s
        asof left join fql_bins as b
            on s.feature = b.feature and fql_private.cut_position(s.threshold, s.boundary) >= b.low
        left join fql_imputed_ranges as i on s.feature = i.feature
        where s.model = model and (feature is null or s.feature = feature) and s.split_kind <> 'category'
        group by all
    ),

    fql_cuts as (
        select
            t.output,
            t.feature,
            t.bin,
            min(t.min_threshold) as min_threshold,
            max(t.max_threshold) as max_threshold,
            min(t.min_boundary) as min_boundary,
            max(t.max_boundary) as max_boundary,
            sum(t.imputed_weight) > sum(t.weight) / 2 as is_imputed_cut
        from fql_totals as t
        group by t.output, t.feature, t.bin
    ),

    fql_shown_cuts as (
        select
            c.*,
            fql_private.shown_threshold(c.min_threshold, c.min_boundary, f.value_type, f.time_unit) as min_shown,
            fql_private.shown_threshold(c.max_threshold, c.max_boundary, f.value_type, f.time_unit) as max_shown
        from fql_cuts as c
        inner join fql.features as f on f.model = model and c.feature = f.feature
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
        coalesce(t.tied_weight, 0) as tied_weight,
        b.low_text,
        b.high_text,
        c.min_threshold,
        c.max_threshold,
        fql_private.side_text(sides.chirality, c.min_shown, c.min_boundary, f.value_type, f.time_unit) || case
            when c.min_shown = c.max_shown then ''
            else
                ' to ' || fql_private.side_text(sides.chirality, c.max_shown, c.max_boundary, f.value_type, f.time_unit)
        end as condition,
        coalesce(t.directed_weight, 0) as directed_weight,
        coalesce(t.directed_weight / nullif(sum(t.directed_weight) over (partition by o.output, b.feature), 0), 0)
            as directed_share,
        coalesce(b.bin_label, 'missing') as bin_label,
        coalesce(c.is_imputed_cut, false) as is_imputed_cut
    from fql_all_bins as b
    cross join (values ('greater'), ('less_equal')) as sides (chirality)
    inner join fql.outputs as o on o.model = model
    inner join fql.features as f on o.model = f.model and b.feature = f.feature
    left join fql_shown_cuts as c on o.output = c.output and b.feature = c.feature and b.bin = c.bin
    left join fql_totals as t
        on
            o.output = t.output
            and b.feature = t.feature
            and sides.chirality = t.chirality
            and b.bin is not distinct from t.bin
    order by o.position asc, b.feature asc, sides.chirality asc, b.bin asc;
