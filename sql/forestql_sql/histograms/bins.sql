-- The bins of each numeric feature's histogram. They have equal width over the range that holds most of the gain. The
-- two outer bins are then widened to hold every threshold, so that outliers are neither lost nor flatten the chart.
-- Grain: one row per feature and bin. A NULL feature selects all features.

create or replace macro fql_private.bins(model, feature, bins, low, high) as table
    with fql_cumulative as (
        select
            n.feature,
            n.threshold,
            min(n.boundary) as boundary,
            min(fql_private.cut_position(n.threshold, n.boundary)) as position,
            n.threshold - lag(n.threshold) over (partition by n.feature order by n.threshold asc) as step,
            sum(sum(n.gain)) over (partition by n.feature order by n.threshold asc)
            / sum(sum(n.gain)) over (partition by n.feature) as share
        from fql.nodes as n
        where n.model = model and (feature is null or n.feature = feature) and n.split_kind = 'number'
        group by n.feature, n.threshold
    ),

    fql_quantiles as (
        select
            c.feature,
            min(c.threshold) as lowest,
            min(c.position) as lowest_position,
            max(c.threshold) as highest,
            max(c.boundary) as highest_boundary,
            -- If each threshold can have its own bin, as with a count, trimming the range could only merge them.
            min(c.step) * bins::integer > highest - lowest as all_fit,
            min(c.threshold) filter (where c.share >= 0.01) as q01,
            min(c.threshold) filter (where c.share >= 0.10) as q10,
            min(c.threshold) filter (where c.share >= 0.90) as q90,
            min(c.threshold) filter (where c.share >= 0.99) as q99,
            2 * nullif(q90 - q10, 0) as max_tail
        from fql_cumulative as c
        group by c.feature
    ),

    fql_ranges as (
        select
            q.feature,
            q.lowest_position,
            q.highest,
            q.highest_boundary,
            q.lowest = q.highest as has_one_cut,
            q.q01 < q.q99 and not q.all_fit as is_trimmed,
            case when is_trimmed then greatest(q.q01, q.q10 - q.max_tail) else q.lowest end as usual_low,
            case when is_trimmed then least(q.q99, q.q90 + q.max_tail) else q.highest end as usual_high,
            coalesce(low::double, least(usual_low, high::double)) as range_low,
            coalesce(high::double, greatest(usual_high, low::double)) as range_high,
            case when range_low < range_high then bins::integer else 1 end as n_bins
        from fql_quantiles as q
    ),

    fql_numbered as (
        select
            r.*,
            unnest(range(r.n_bins))::integer as bin,
            (r.range_high - r.range_low) / r.n_bins as width
        from fql_ranges as r
    ),

    fql_edges as (
        select
            b.*,
            case
                when b.bin = 0 then least(b.range_low, b.lowest_position)
                else b.range_low + b.bin * b.width
            end as low,
            case
                when b.bin = b.n_bins - 1 then greatest(b.range_high, b.highest)
                else b.range_low + (b.bin + 1) * b.width
            end as high
        from fql_numbered as b
    ),

    -- The macros for text repeat their arguments many times. Passing them plain columns makes this quicker to plan.
    fql_rounded as (
        select
            e.*,
            f.value_type,
            f.time_unit,
            coalesce(nullif(e.width, 0), e.high - e.low) as usual_width,
            fql_private.rounded_number(e.low, f.value_type, f.time_unit) as rounded_low,
            fql_private.rounded_number(e.high, f.value_type, f.time_unit) as rounded_high,
            case
                when e.has_one_cut and e.width = 0 and e.range_low = e.highest
                    then fql_private.shown_threshold(e.highest, e.highest_boundary, f.value_type, f.time_unit)
            end as only_cut
        from fql_edges as e
        inner join fql.features as f on f.model = model and e.feature = f.feature
    ),

    fql_labelled as (
        select
            r.*,
            coalesce(
                fql_private.number_text(r.only_cut, r.value_type, r.time_unit),
                fql_private.edge_text(r.low, r.usual_width, r.value_type, r.time_unit)
                || ' to ' || fql_private.edge_text(r.high, r.usual_width, r.value_type, r.time_unit)
            ) as label
        from fql_rounded as r
    )

    select
        l.feature,
        l.bin,
        l.low,
        l.high,
        fql_private.number_text(l.rounded_low, l.value_type, l.time_unit) as low_text,
        fql_private.number_text(l.rounded_high, l.value_type, l.time_unit) as high_text,
        -- Bins can be narrower than a double's digits can show.
        l.label || case
            when count(*) over (partition by l.feature, l.label) > 1 then ' (bin ' || l.bin || ')' else ''
        end as bin_label
    from fql_labelled as l;
