-- The `allowed` argument of fql.flips, converted to the numbers and label codes that the model uses. A feature has a list
-- of values, or a range, whose `part` is min or max. Lists and ranges share no type, so both are read from their text.
-- Grain: one row per feature and value, plus one row with no value for each feature that has a list.

create or replace macro fql_private.allowed_values(model, allowed) as table
    with fql_entries as (
        select
            unnest(map_keys(allowed::map (varchar, varchar))) as feature,
            unnest(map_values(allowed::map (varchar, varchar))) as entry
    ),

    fql_ranges as (
        select
            e.feature,
            try_cast(e.entry as struct (min varchar, max varchar)) as ends  -- noqa: LT01
        from fql_entries as e
        where starts_with(e.entry, '{')
    ),

    fql_given as (
        select
            e.feature,
            null as part,
            unnest(list_append(coalesce(try_cast(e.entry as varchar[]), [e.entry]), null)) as written
        from fql_entries as e
        where not starts_with(e.entry, '{')
        union all
        select
            e.feature,
            unnest(['min', 'max']) as part,
            unnest([e.ends.min, e.ends.max]) as written
        from fql_ranges as e
    ),

    fql_parsed_values as (
        select
            g.*,
            f.position,
            f.kind,
            f.value_type,
            case
                when f.kind = 'number' then 0 + coalesce(
                    try_cast(g.written as double), fql_private.time_count(fql_private.parse_time(g.written), f.time_unit)
                )
            end as value
        from fql_given as g
        left join fql.features as f on f.model = model and g.feature = f.feature
    )

    select distinct
        g.feature,
        g.position,
        g.part,
        g.value,
        coalesce(by_text.label, by_number.label) as value_text,
        coalesce(by_text.code, by_number.code) + fql_private.first_label_code() as code,
        case
            when g.feature in (select r.feature from fql_ranges as r where r.ends is null)  -- noqa: LT14
                then concat('The range of ''', g.feature, ''' takes only a min and a max.')
            when g.part is not null and g.kind = 'category'
                then concat('''', g.feature, ''' is a category, so it has no range. List the labels that it may take.')
            when g.written is null or (g.part, g.value) in (('min', '-inf'::double), ('max', 'inf'::double)) is true
                then null
            when g.kind = 'number' and not coalesce(isfinite(g.value), false)
                then concat('The allowed values of ''', g.feature, ''' must be finite numbers, not ''', g.written, '''.')
            when g.kind = 'category' and by_text.code is null and by_number.code is null
                then concat('The model knows no label ''', g.written, ''' of ''', g.feature, '''. See fql.labels.')
            when g.part = 'min' and g.value > min(g.value) over (partition by g.feature)
                then concat('The range of ''', g.feature, ''' is empty: its min is above its max.')
        end as error_message
    from fql_parsed_values as g
    left join fql.labels as by_text
        on
            by_text.model = model and g.feature = by_text.feature
            and encode(fql_private.label_key(g.written, g.value_type))
            = encode(fql_private.label_key(by_text.label, g.value_type))
    left join fql.labels as by_number
        on
            by_number.model = model and g.feature = by_number.feature
            and fql_private.label_number(g.written) = by_number.number;
