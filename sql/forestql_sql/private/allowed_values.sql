-- The `allowed` of fql.flips, as the model reads it.
-- Grain: one row for each feature and value, and one with no value for each feature that is listed.

create or replace macro fql_private.allowed_values(model, allowed) as table
    with fql_lists as (
        select
            unnest(map_keys(allowed::map (varchar, varchar[]))) as feature,
            unnest(map_values(allowed::map (varchar, varchar[]))) as listed
    ),

    fql_given as (
        select
            l.feature,
            unnest(list_append(l.listed, null)) collate "binary" as written
        from fql_lists as l
    )

    select distinct
        g.feature,
        f.position,
        case when f.kind = 'number' then try_cast(g.written as double) + 0 end as value,
        coalesce(by_text.label, by_number.label) as value_text,
        coalesce(by_text.code, by_number.code) as code,
        case
            when g.written is null then null
            when f.kind = 'number' and not coalesce(isfinite(try_cast(g.written as double)), false)
                then concat('The allowed values of ''', g.feature, ''' must be finite numbers, not ''', g.written, '''.')
            when f.kind = 'category' and by_text.code is null and by_number.code is null
                then concat('The model knows no label ''', g.written, ''' of ''', g.feature, '''. See fql.labels.')
        end as fault
    from fql_given as g
    left join fql.features as f on f.model = model and g.feature = f.feature
    left join fql.labels as by_text on by_text.model = model and g.feature = by_text.feature and g.written = by_text.label
    left join fql.labels as by_number
        on
            by_number.model = model and g.feature = by_number.feature
            and fql_private.label_number(g.written) = by_number.number;
