-- The values that a flip may propose. A score is constant between boundaries, so unless the user lists a feature's
-- values, it is enough to try the values next to each boundary that the column's type can hold. `value_index` numbers them
-- from 0, feature by feature: first those with a `code`, as encoded rows have, and then the numbers in rising order.
-- Grain: one row per changeable feature and value.

create or replace macro fql_private.flip_values(model, rows, floats, features, allowed, integers) as table
    with fql_allowed as materialized (
        select * from fql_private.allowed_values(model, allowed)
    ),

    fql_changeable_features as materialized (
        select
            f.*,
            c.type,
            f.feature in (select a.feature from fql_allowed as a) as is_listed,
            fql_private.shown_unit(f.value_type, f.time_unit, c.type) as shown_unit,
            list_contains(fql_private.name_list(integers), f.feature) as is_whole,
            case
                when shown_unit is null or c.type = 'FLOAT' then null
                when c.type = 'DATE' or is_whole then 86400e6
                else 1e6
            end as step_microseconds,
            case
                when is_whole or c.type similar to '\w*INT(EGER)?' then 1
                when c.type like 'DECIMAL%' then 10 ** try_cast(regexp_extract(c.type, '(\d+)\)', 1) as integer)
            end as steps_in_one
        from fql.features as f
        inner join fql_private.column_types(rows) as c on fql_private.same_name(f.feature) = c.name
        where
            f.model = model and f.expression is null
            and coalesce(list_contains(fql_private.name_list(features), f.feature), true)
    ),

    fql_boundaries as (
        select distinct
            s.position,
            -- If a split only separates missing values, any number will do.
            case when isfinite(s.boundary) then s.boundary else 0 end as boundary
        from fql_private.boundaries(model, floats) as s
        union
        select
            f.position,
            unnest([nextafter(f.placeholder_low, '-inf'::double), f.placeholder_high]) as boundary
        from fql_changeable_features as f
        where isfinite(f.placeholder_low) and isfinite(f.placeholder_high)
    ),

    fql_neighbours as (
        select
            f.position,
            unnest(case
                when f.type = 'BOOLEAN' then [0::double, 1::double]
                -- Here and below, the arithmetic is rounded, so it may be off by one step.
                when f.step_microseconds is not null
                    then list_transform([-1, 0, 1, 2], lambda step: fql_private.time_count(
                        f.step_microseconds
                        * (floor(b.boundary / fql_private.time_count(f.step_microseconds, f.time_unit)) + step),
                        f.time_unit
                    ))
                when f.steps_in_one = 1 then [floor(b.boundary), floor(b.boundary) + 1]
                when f.steps_in_one is not null
                    then list_transform(
                        [-1, 0, 1, 2], lambda step: (floor(b.boundary * f.steps_in_one) + step) / f.steps_in_one
                    )
                when f.type = 'FLOAT'
                    then [
                        nextafter(try_cast(b.boundary as float), '-inf'::float),
                        try_cast(b.boundary as float),
                        nextafter(try_cast(b.boundary as float), 'inf'::float)
                    ]::double[]
                else [b.boundary, nextafter(b.boundary, 'inf'::double)]
            end) as value
        from fql_boundaries as b
        inner join fql_changeable_features as f on b.position = f.position
        where not f.is_listed
    ),

    -- Where a derived feature crosses its boundaries depends on the row, so its inputs are searched.
    fql_searched as (
        select
            f.*,
            unnest(case
                when f.type = 'BOOLEAN' then [0::double, 1::double]
                when f.time_unit is null then fql_private.round_numbers(f.search_low, f.search_high)
                else fql_private.whole_days(f.search_low, f.search_high, f.time_unit)
            end) as value
        from fql_changeable_features as f
        where f.search_low is not null and not f.is_listed
    ),

    fql_candidates as (
        select distinct
            n.position,
            n.value + 0 as value
        from (
            select * from fql_neighbours
            union all
            select
                s.position,
                s.value
            from fql_searched as s
            where coalesce(round(s.value * s.steps_in_one) / s.steps_in_one = s.value, true)
        ) as n
        where isfinite(n.value)
        union all by name
        select
            f.position,
            l.label as value_text,
            l.code + fql_private.first_label_code() as code
        from fql.labels as l
        inner join fql_changeable_features as f on l.feature = f.feature
        where l.model = model and not f.is_listed
        union all by name
        select * exclude (feature, error_message) from fql_allowed as a
        where a.value is not null or a.code is not null
    ),

    fql_encoded_candidates as (
        select
            t.position,
            t.value,
            case
                when f.shown_unit is null then t.value_text
                else fql_private.number_text(t.value, 'timestamp', f.shown_unit)
            end as value_text,
            case
                when t.value between f.placeholder_low and f.placeholder_high then fql_private.special_code()
                else t.code
            end as code
        from fql_candidates as t
        inner join fql_changeable_features as f on t.position = f.position
    )

    select
        c.*,
        (row_number() over (order by c.position asc, c.code asc nulls last, c.value asc) - 1)::integer as value_index
    from fql_encoded_candidates as c;
