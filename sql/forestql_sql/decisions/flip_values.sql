-- The values that a flip may propose. Unless the user lists a feature's values, it is enough to try those of
-- fql_private.interval_ends. `value_index` numbers them from 0, feature by feature: first those with a `code`, as encoded
-- rows have, and then the numbers in rising order. A number that comes from below need only stop at a value that
-- `is_first` in its interval, and one from above at a value that `is_last`. `is_searched` marks a feature whose values
-- may miss an interval. `allowed` names a result of fql_private.allowed_values, or is NULL.
-- Grain: one row per changeable feature and value.

create or replace macro fql_private.flip_values(
    model, rows, floats, features, allowed, integers, every_interval := false
) as table
    with fql_no_limits as (
        select
            null::integer as position,
            null::varchar as part,
            null::double as value,
            null::varchar as value_text,
            null::integer as code
        where false
    ),

    fql_allowed as materialized (
        select * from query_table(coalesce(allowed, 'fql_no_limits'))
    ),

    fql_changeable_features as materialized (
        select * from fql_private.changeable_features(model, rows, features, 'fql_allowed', integers)
    ),

    -- Where a derived feature crosses its boundaries depends on the row, so its inputs are searched.
    fql_searched as (
        select
            f.position,
            f.type_decimals,
            unnest(case
                when f.type = 'BOOLEAN' then [0::double, 1::double]
                when f.time_unit is null then fql_private.round_numbers(f.search_low, f.search_high)
                else fql_private.whole_days(f.search_low, f.search_high, f.time_unit)
            end) as value
        from fql_changeable_features as f
        where f.search_low is not null and not f.is_listed
    ),

    fql_candidates as (
        select
            e.position,
            e.value,
            e.is_first,
            not e.is_first as is_last
        from fql_private.interval_ends(model, floats, 'fql_changeable_features', every_interval) as e
        union all by name
        -- The user's own limits are round enough.
        select
            f.position,
            unnest([f.minimum, f.maximum]) as value
        from fql_changeable_features as f
        where f.kind = 'number' and f.step_microseconds is null and f.type_decimals is null
        union all by name
        select
            s.position,
            s.value
        from fql_searched as s
        where coalesce(round(s.value * 10 ** s.type_decimals) / 10 ** s.type_decimals = s.value, true)
        union all by name
        select
            f.position,
            l.label as value_text,
            l.code + fql_private.first_label_code() as code
        from fql.labels as l
        inner join fql_changeable_features as f on l.feature = f.feature
        where l.model = model and not f.is_listed
        union all by name
        select
            a.position,
            a.value,
            a.value_text,
            a.code
        from fql_allowed as a
        where a.part is null
    ),

    fql_encoded_candidates as (
        select
            t.position,
            t.value + 0 as value,
            case
                when f.shown_unit is null then t.value_text
                else fql_private.number_text(t.value + 0, 'timestamp', f.shown_unit)
            end as value_text,
            case
                when t.value between f.placeholder_low and f.placeholder_high then fql_private.special_code()
                else t.code
            end as code,
            f.span,
            f.is_input and f.kind = 'number' and not f.is_listed as is_searched,
            bool_or(f.is_input or t.value = 0 or t.is_first is not false) is true as is_first,
            bool_or(f.is_input or t.value = 0 or t.is_last is not false) is true as is_last
        from fql_candidates as t
        inner join fql_changeable_features as f on t.position = f.position
        where
            t.code is not null or (
                isfinite(t.value) and t.value between f.minimum and f.maximum
                and (f.is_listed or not fql_private.stands_for_missing(t.value, f.placeholder_low, f.placeholder_high))
            )
        group by all
    )

    select
        c.*,
        (row_number() over (order by c.position asc, c.code asc nulls last, c.value asc) - 1)::integer as value_index
    from fql_encoded_candidates as c;
