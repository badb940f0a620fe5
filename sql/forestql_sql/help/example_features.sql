-- Two values of each feature that its model accepts, as SQL. They come from the splits, and reveal no hidden label.
-- Grain: one row per model and feature.

create or replace view fql_private.example_features as
with fql_numbers as (
    select
        model,
        feature,
        floor(quantile_disc(threshold, 0.25))::varchar as low,
        ceil(quantile_disc(threshold, 0.75))::varchar as high,
        quantile_disc(threshold, [0.25, 0.75])::varchar[] as quartiles
    from fql.nodes
    where isfinite(threshold)
    group by model, feature
),

fql_labels as (
    select
        model,
        feature,
        fql_private.quoted_list([arg_min(label, code)]) as low,
        fql_private.quoted_list([arg_max(label, code)]) as high
    from fql_private.distinguished_labels
    group by model, feature
),

-- For a feature that no tree splits on.
fql_defaults (value_type, value) as (
    values
        ('text', '''other'''),
        ('timestamp', '''2024-01-01'''),
        ('timestamptz', '''2024-01-01 00:00:00+00'''),
        ('period', '''2024-01'''),
        ('duration', '''1 day'''),
        ('interval', '''(0, 1]''')
)

select
    f.model,
    f.feature,
    f.position,
    f.kind,
    n.low is not null or l.low is not null as is_used,
    -- Rounding could lead to a number that the model refuses, such as 0 before a logarithm.
    coalesce(
        case when f.refused_numbers is not null then coalesce(n.quartiles[1], '0.25') end,
        n.low, l.low, (f.search_low / 2 + f.search_high / 2)::varchar, d.value, '0'
    ) as low,
    coalesce(
        case when f.refused_numbers is not null then coalesce(n.quartiles[2], '0.75') end,
        n.high, l.high, f.search_high::varchar, d.value, '1'
    ) as high
from fql.features as f
left join fql_numbers as n on f.model = n.model and f.feature = n.feature
left join fql_labels as l on f.model = l.model and f.feature = l.feature
left join fql_defaults as d on f.value_type = d.value_type;
