-- A model's labels, each with the text and the number that queries/values.template.sql makes of a value that matches it.
-- Grain: one row per feature and label.

create or replace macro fql_private.warehouse_labels(model) as table
    select
        l.feature,
        l.code,
        l.label,
        case f.value_type
            when 'interval' then replace(replace(replace(replace(l.label, ' ', ''), '.0,', ','), '.0]', ']'), '.0)', ')')
            else l.label
        end as text,
        case
            when f.value_type in ('timestamp', 'timestamptz') then fql_private.parse_time(l.label)::double
            when f.value_type = 'duration' then fql_private.label_key(l.label, f.value_type)::double
            when isfinite(l.number) then l.number
        end as number,
        d.code is not null as is_published
    from fql.labels as l
    inner join fql.features as f on l.model = f.model and l.feature = f.feature
    left join fql_private.distinguished_labels as d on l.model = d.model and l.feature = d.feature and l.code = d.code
    where l.model = model
    order by l.feature asc, l.code asc;
