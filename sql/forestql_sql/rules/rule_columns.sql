-- How a WHERE clause reads each feature from the user's table, as encode.template.sql does: as a number and as a label,
-- NULL if it is missing. NaN is missing too, though it compares above every number.
-- Grain: one row per feature.

create or replace macro fql_private.rule_columns(model, rows) as table
    with fql_lookalikes as (
        -- The features with labels that the collation of whoever runs the clause might not tell apart.
        select l.feature
        from fql.labels as l
        where l.model = model
        group by l.feature
        having count(distinct encode(lower(strip_accents(l.label)))) < count(*)
    ),

    fql_sources as (
        select
            f.position,
            case when f.expression is null then c.type when f.text_labels then 'VARCHAR' else 'DOUBLE' end as type,
            case
                when f.expression is null then fql_private.quoted_name(c.written)
                else '(' || f.expression || ')' || case when f.text_labels then '' else '::double' end
            end as quoted
        from fql.features as f
        left join fql_private.column_types(rows) as c on fql_private.same_name(f.feature) = c.name
        where f.model = model
    ),

    fql_columns as (
        select
            f.*,
            c.type,
            c.quoted,
            c.type similar to '\w*INT(EGER)?' as is_integer,
            c.type similar to 'VARCHAR|ENUM.*' as is_text,
            c.type = 'TIMESTAMP WITH TIME ZONE' as is_zoned,
            f.kind = 'category' and f.value_type in ('interval', 'duration') as needs_key,
            f.feature in (select l.feature from fql_lookalikes as l) as has_lookalikes
        from fql.features as f
        inner join fql_sources as c on f.position = c.position
        where f.model = model
    )

    select
        c.position,
        c.feature,
        c.kind,
        c.value_type,
        c.placeholder_low,
        c.placeholder_high,
        c.is_integer,
        c.needs_key,
        c.is_text and c.text_labels as is_literal,
        fql_private.shown_unit(c.value_type, c.time_unit, c.type) as shown_unit,
        case when c.is_zoned then ' UTC' else '' end as zone,
        case
            when c.is_integer then c.quoted
            when c.type = 'DOUBLE' then 'nullif(' || c.quoted || ', ''nan'')'
            when c.time_unit is not null and c.type similar to 'DATE|TIMESTAMP.*'
                then concat(
                    'epoch_us(', c.quoted, ')::double',
                    case c.time_unit when 's' then ' / 1000000' when 'ms' then ' / 1000' when 'ns' then ' * 1000' end
                )
            when c.time_unit is not null and c.is_text
                then format(
                    'nullif(coalesce(try_cast({0} as double), '
                    || 'fql_private.time_count(fql_private.parse_time({0}), ''{1}'')), ''nan'')',
                    c.quoted || '::varchar', c.time_unit
                )
            -- Like fql_private.label_number, but written out so that the clause also runs outside a store.
            when c.is_text and c.kind = 'category'
                then format('nullif(coalesce(try_cast({0} as double), {0}::boolean::double), ''nan'')', c.quoted)
            else 'nullif(' || c.quoted || '::double, ''nan'')'
        end as as_number,
        case
            when c.value_type in ('timestamp', 'timestamptz') then c.quoted || '::' || c.value_type
            when c.needs_key then format('fql_private.label_key({}::varchar, ''{}'')', c.quoted, c.value_type)
            when c.has_lookalikes then c.quoted || '::varchar collate "binary"'
            when c.type = 'VARCHAR' then c.quoted
            else c.quoted || '::varchar'
        end as as_text,
        case
            when c.type in ('DOUBLE', 'FLOAT') or c.is_text and c.text_labels is not true then as_number
            else c.quoted
        end as as_given
    from fql_columns as c;
