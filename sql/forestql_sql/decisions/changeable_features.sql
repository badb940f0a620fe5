-- The features that may change, with what their columns can hold. `rows` names a relation with those columns, and a
-- feature that it lacks is a double. `allowed` names a result of fql_private.allowed_values. A column whose type has
-- steps of its own has their size as step_microseconds, or as type_decimals.
-- Grain: one row per changeable feature.

create or replace macro fql_private.changeable_features(model, rows, features, allowed, integers) as table
    with fql_limits as (
        select
            a.position,
            bool_or(a.part is null) as is_listed,
            max(a.value) filter (where a.part = 'min') as minimum,
            max(a.value) filter (where a.part = 'max') as maximum
        from query_table(allowed) as a
        group by a.position
    ),

    fql_typed_features as (
        select
            f.*,
            coalesce(c.type, 'DOUBLE') as type,
            fql_private.shown_unit(f.value_type, f.time_unit, c.type) as shown_unit,
            list_contains(fql_private.name_list(integers), f.feature) as is_whole
        from fql.features as f
        left join fql_private.column_types(rows) as c on fql_private.same_name(f.feature) = c.name
        where
            f.model = model and f.expression is null
            and coalesce(list_contains(fql_private.name_list(features), f.feature), true)
    )

    select
        f.*,
        s.* exclude (position),
        coalesce(l.is_listed, false) as is_listed,
        greatest(l.minimum, case when f.type similar to 'BOOLEAN|U\w*INT(EGER)?' then 0 else '-inf'::double end) as minimum,
        least(l.maximum, case when f.type = 'BOOLEAN' then 1 else 'inf'::double end) as maximum,
        case
            when f.shown_unit is null or f.type = 'FLOAT' then null
            when f.type = 'DATE' or f.is_whole then 86400e6
            else 1e6
        end as step_microseconds,
        case
            when f.is_whole or f.type similar to 'BOOLEAN|\w*INT(EGER)?' then 0
            when f.type like 'DECIMAL%' then try_cast(regexp_extract(f.type, '(\d+)\)', 1) as integer)
        end as type_decimals
    from fql_typed_features as f
    left join fql_private.feature_scales(model) as s on f.position = s.position
    left join fql_limits as l on f.position = l.position;
