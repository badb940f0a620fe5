-- The first and the last round number in each interval between a feature's boundaries, where a score is constant. Round
-- numbers are the steps of the column's type, if it has any. Otherwise they have three significant digits, or enough to
-- step by a thousandth of the feature's span, but no more decimals than the training data had. With `every_interval`, an
-- interval that is too narrow for one gets its upper boundary. `changeable` names a fql_private.changeable_features.
-- Grain: one row per feature and end of an interval.

create or replace macro fql_private.interval_ends(model, floats, changeable, every_interval) as table
    with fql_cuts as (
        select
            b.position,
            -- If a split only separates missing values, any number will do.
            case when isfinite(b.boundary) then b.boundary else coalesce(f.lowest, 1) end as boundary
        from fql_private.boundaries(model, floats) as b
        inner join query_table(changeable) as f on b.position = f.position
        where isfinite(b.boundary) or f.lowest is null
        union
        select
            f.position,
            unnest([nextafter(f.minimum, '-inf'::double), f.maximum, '-inf'::double] || case
                when
                    f.placeholder_low between f.lowest and f.highest
                    or (0 between f.placeholder_low and f.placeholder_high and f.lowest <= 0)
                    then [nextafter(f.placeholder_low, '-inf'::double), f.placeholder_high]
                -- There is no sign that the feature is ever negative.
                when 0 between f.placeholder_low and f.placeholder_high then [f.placeholder_high]
                else []
            end) as boundary
        from query_table(changeable) as f
        where f.kind = 'number'
    ),

    fql_intervals as (
        select
            c.position,
            c.boundary as low,
            lead(c.boundary) over (partition by c.position order by c.boundary asc) as high
        from fql_cuts as c
    ),

    fql_sides as (
        select
            i.*,
            unnest([true, false]) as is_first,
            unnest([i.low, i.high]) as edge,
            unnest([i.high, i.low]) as other_edge
        from fql_intervals as i
    ),

    fql_precisions as (
        select
            s.*,
            f.step_microseconds,
            f.time_unit,
            f.type = 'FLOAT' as is_float,
            coalesce(f.step_microseconds, f.type_decimals, f.decimals) is null and f.type <> 'FLOAT' as is_continuous,
            coalesce(f.type_decimals, least(f.decimals, greatest(
                3 - floor(log10(f.span) + 1e-6),
                -- Zero has no significant digits, so beside it the interval's other end gives the scale.
                case
                    when abs(s.edge) > 1e-7 * f.span then 2 - floor(log10(abs(s.edge)))
                    when abs(s.other_edge) > 1e-7 * f.span then -floor(log10(abs(s.other_edge)))
                end
            ))) as digits
        from fql_sides as s
        inner join query_table(changeable) as f on s.position = f.position
        where
            not f.is_listed and abs(s.edge) < 1e300
            and s.low < f.maximum and s.high >= f.minimum and s.high is not null
    ),

    -- The arithmetic is rounded, so it may be off by one step. A whole number over a power of ten is the double that a
    -- person would type.
    fql_neighbours as (
        select
            p.*,
            list_filter(
                list_transform([-1, 0, 1, 2], lambda step: case
                    when p.step_microseconds is not null
                        then fql_private.time_count(
                            p.step_microseconds
                            * (floor(p.edge / fql_private.time_count(p.step_microseconds, p.time_unit)) + step),
                            p.time_unit
                        )
                    when p.digits >= 0 then (floor(p.edge * 10 ** p.digits) + step) / 10 ** p.digits
                    else (floor(p.edge / 10 ** -p.digits) + step) * 10 ** -p.digits
                end),
                lambda number: number > p.low and number <= p.high and (
                    not p.is_float
                    or (try_cast(number as float)::double > p.low and try_cast(number as float)::double <= p.high)
                )
            ) as numbers
        from fql_precisions as p
    )

    select
        n.position,
        n.is_first,
        coalesce(
            n.numbers[case when n.is_first then 1 else -1 end],
            -- Far from zero, a float's own steps are longer than those that were tried.
            case
                when n.is_float and abs(n.edge) * 10 ** n.digits > 2 ** 22
                    then list_filter(
                        [try_cast(n.edge as float), nextafter(
                            try_cast(n.edge as float), (case when n.is_first then 'inf' else '-inf' end)::float
                        )]::double[],
                        lambda number: number > n.low and number <= n.high
                    )[1]
            end,
            case when every_interval and n.is_continuous then n.high end
        ) as value
    from fql_neighbours as n;
