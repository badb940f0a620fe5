-- The thresholds of a model's dates and times, as text.
-- Grain: one row per such feature and threshold.

create or replace macro fql_private.time_cutoffs(model_name) as table
    with fql_thresholds as (
        select
            n.feature,
            n.threshold,
            f.value_type,
            f.time_unit,
            min(n.boundary) as boundary
        from fql.nodes as n
        inner join fql.features as f on n.model = f.model and n.feature = f.feature
        where n.model = model_name and n.split_kind = 'number' and f.value_type in ('timestamp', 'timestamptz')
        group by all
    ),

    fql_shown as (
        select
            t.*,
            fql_private.shown_threshold(t.threshold, t.boundary, t.value_type, t.time_unit) as shown
        from fql_thresholds as t
    )

    select
        s.feature,
        s.threshold,
        fql_private.number_text(s.shown, s.value_type, s.time_unit) as text
    from fql_shown as s;
