-- One model's side of fql.compare.
-- Grain: one row per feature.

create or replace macro fql_private.profile(model_name) as table
    with fql_thresholds as (
        select
            n.feature,
            n.threshold,
            sum(n.gain) as gain
        from fql.nodes as n
        where n.model = model_name and n.split_kind = 'number'
        group by n.feature, n.threshold
    ),

    fql_cutoffs as (
        select
            t.feature,
            first(t.threshold order by t.gain desc, t.threshold asc) as threshold,
            max(t.gain) / nullif(sum(t.gain), 0) as share
        from fql_thresholds as t
        group by t.feature
    ),

    fql_labels as (
        select
            h.feature,
            first(h.label order by h.net desc, encode(h.label) asc) as label
        from fql.label_histograms as h
        where h.model = model_name and h.label is not null and h.net > 0
        group by h.feature
    )

    select
        fql_private.same_name(s.feature) as name,
        s.feature,
        s.importance,
        c.threshold as cutoff,
        c.share as cutoff_share,
        l.label
    from fql.split_stats as s
    left join fql_cutoffs as c on s.feature = c.feature
    left join fql_labels as l on s.feature = l.feature
    where s.model = model_name;
