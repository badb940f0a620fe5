-- How a WHERE clause reads each feature from the user's table: as a number and as text, NULL for a gap. NaN is a
-- gap too, though it compares above every number.
-- Grain: one row for each feature.

create or replace macro fql_private.rule_columns(model, rows) as table
    select
        f.position,
        f.feature,
        f.kind,
        f.placeholder_low,
        f.placeholder_high,
        '"' || replace(c.written, '"', '""') || '"' as quoted,
        c.type similar to '\w*INT(EGER)?' as is_integer,
        c.type similar to 'VARCHAR|ENUM.*' as is_text,
        is_text and f.text_labels as is_literal,
        case
            when is_integer then quoted
            when c.type = 'DOUBLE' then 'nullif(' || quoted || ', ''nan'')'
            when is_text and f.kind = 'category'
                then 'nullif(coalesce(try_cast(' || quoted || ' as double), ' || quoted || '::boolean::double), ''nan'')'
            else 'nullif(' || quoted || '::double, ''nan'')'
        end as as_number,
        case when c.type = 'VARCHAR' then quoted else quoted || '::varchar' end as as_text,
        case
            when c.type in ('DOUBLE', 'FLOAT') then as_number
            when is_text and not coalesce(is_literal, false) then as_number
            else quoted
        end as as_given
    from fql.features as f
    inner join fql_private.column_types(rows) as c on fql_private.same_name(f.feature) = c.name
    where f.model = model;
