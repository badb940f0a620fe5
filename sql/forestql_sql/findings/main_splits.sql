-- Findings from the trees alone, for when there are no rows: each feature's threshold with the most gain, or the label
-- that raises the output most. `targets` is as in fql_private.output_words.
-- Grain: one row per output and feature that has such a threshold or label.

create or replace macro fql_private.main_splits(model_name, features, targets) as table
    with fql_gains as (
        select
            s.output,
            s.feature,
            s.threshold,
            min(s.boundary) as boundary,
            sum(s.gain) as gain,
            sum(s.gain * sign(s.effect)) as direction
        from fql.splits as s
        where s.model = model_name and list_contains(features, s.feature) and s.split_kind = 'number' and s.effect <> 0
        group by s.output, s.feature, s.threshold
    ),

    fql_strongest as (
        select
            g.*,
            f.value_type,
            f.time_unit,
            fql_private.shown_threshold(g.threshold, g.boundary, f.value_type, f.time_unit) as shown
        from fql_gains as g
        inner join fql.features as f on f.model = model_name and g.feature = f.feature
        qualify row_number() over (partition by g.output, g.feature order by g.gain::float desc, g.threshold asc) = 1
    ),

    fql_conditions as (
        select
            s.output,
            s.feature,
            s.threshold,
            ' is split most at '
            || fql_private.side_text(
                case when s.direction > 0 then 'greater' else 'less_equal' end,
                s.shown, s.boundary, s.value_type, s.time_unit
            ) || ', which tends to raise ' as middle
        from fql_strongest as s
        union all by name
        select
            h.output,
            h.feature,
            h.label,
            coalesce(' "' || coalesce(n.title, h.label) || '"', ', when missing,') || ' tends to raise ' as middle
        from fql.label_histograms as h
        left join fql_private.notes as n on h.model = n.model and h.feature = n.feature and h.label = n.label
        where h.model = model_name and list_contains(features, h.feature) and h.net > 0
        qualify row_number() over (partition by h.output, h.feature order by h.net::float desc, encode(h.label) asc) = 1
    )

    select
        c.output,
        c.feature,
        c.threshold,
        c.label,
        coalesce(own.title, c.feature) || c.middle || w.outcome || '.' as sentence
    from fql_conditions as c
    inner join fql_private.output_words(model_name, targets) as w on c.output = w.output
    left join fql_private.notes as own on own.model = model_name and c.feature = own.feature and own.label is null;
