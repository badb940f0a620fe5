-- What a model's thresholds say about the scale of each numeric feature. `span` is the distance from the lowest to the
-- highest, or the size of the only one. `decimals` is how many the training data seem to have had, or NULL if over six.
-- Grain: one row per numeric feature.

create or replace macro fql_private.feature_scales(model) as table
    with fql_cuts as (
        select distinct
            n.feature_position as position,
            case when abs(n.threshold) > 1e-30 then n.threshold else 0 end as threshold,
            -- A threshold is halfway between two training values, or one of them if the model sends thresholds right.
            case when bool_and(n.boundary < n.threshold) over () then 1 else 2 end as parts
        from fql.nodes as n
        where n.model = model and isfinite(n.threshold)
    ),

    fql_ranges as (
        select
            c.position,
            min(c.threshold) as lowest,
            max(c.threshold) as highest,
            max(list_position(
                list_append(
                    list_transform(
                        list_transform([1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6], lambda ten: abs(c.threshold) * c.parts * ten),
                        lambda steps: steps = 0 or (steps > 0.5 and abs(steps - round(steps)) < 1e-4 + 2e-7 * steps)
                    ),
                    true
                ),
                true
            )) - 1 as decimals
        from fql_cuts as c
        group by c.position
    ),

    fql_searched_ranges as (
        select
            f.position,
            least(r.lowest, f.search_low) as lowest,
            greatest(r.highest, f.search_high) as highest,
            case when r.decimals <= 6 and not f.is_input then r.decimals end as decimals
        from fql.features as f
        left join fql_ranges as r on f.position = r.position
        where f.model = model and f.kind = 'number'
    )

    select
        r.*,
        case
            -- Libraries that round differently may give one cut twice.
            when r.highest - r.lowest > 1e-6 * abs(r.highest) then r.highest - r.lowest
            when r.decimals = 0 then greatest(abs(r.highest), 1)
            else coalesce(nullif(abs(r.highest), 0), 1)
        end as span
    from fql_searched_ranges as r;
