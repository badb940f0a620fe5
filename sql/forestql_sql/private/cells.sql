-- The user's rows as the model reads them. A cell is a number, a label's code, a gap, or special: a number's
-- placeholder or an unseen label. `fault` says why the model cannot take it.
-- Grain: one row for each row and feature.

create or replace macro fql_private.cells(model, rows, key) as table
with fql_raw as (
    select
        s.row_key,
        s.row_id,
        unnest(s.numbers) as number,
        unnest(s.texts) as written,
        generate_subscripts(s.numbers, 1) as place
    from fql_private.source(rows, key) as s
),

fql_bound as (
    select
        f.*,
        c.place,
        -- Text is matched to text labels as it stands. Otherwise 1, 1.0 and true are one label.
        f.kind = 'category' and not (c.is_text and f.text_labels) as by_number,
        c.is_text
    from fql.features as f
    inner join fql_private.source_columns(rows) as c on fql_private.same_name(f.feature) = c.name
    where f.model = model
),

fql_labels as (
    select
        b.place,
        l.code,
        l.label,
        case when b.by_number then l.number end as number
    from fql.labels as l
    inner join fql_bound as b on l.model = b.model and l.feature = b.feature
),

fql_read as (
    select
        r.row_key,
        r.row_id,
        b.feature,
        b.position,
        b.allows_missing,
        b.allows_unseen,
        b.kind = 'category' as is_category,
        coalesce(r.written, r.number::varchar) as written,
        case
            when b.is_text and b.text_labels then r.written is null
            else coalesce(isnan(r.number), r.written is null)
        end as is_gap,
        case when not is_category and not is_gap then r.number end as value,
        coalesce(by_text.code, by_number.code) as code,
        coalesce(by_text.label, by_number.label) as label,
        r.number between b.placeholder_low and b.placeholder_high as is_placeholder
    from fql_raw as r
    inner join fql_bound as b on r.place = b.place
    left join fql_labels as by_text on r.place = by_text.place and r.written = by_text.label
    left join fql_labels as by_number
        on
            r.place = by_number.place
            and coalesce(r.number, try_cast(r.written as boolean)::double) = by_number.number
)

select
    c.row_key,
    c.row_id,
    c.feature,
    c.position,
    c.value,
    case when c.is_category and not c.is_gap then coalesce(c.label, c.written) end as value_text,
    c.code,
    c.is_gap,
    not c.is_gap and coalesce(c.is_placeholder, c.is_category and c.code is null) as is_special,
    case
        when c.is_gap and not c.allows_missing
            then 'Column ''' || c.feature || ''' has a gap, which this model does not accept. Fill it in.'
        when not c.is_gap and not c.is_category and c.value is null
            then 'Column ''' || c.feature || ''' must hold numbers, but has ''' || c.written || '''.'
        when not c.is_gap and c.is_category and c.code is null and not c.allows_unseen
            then 'Column ''' || c.feature || ''' has ''' || c.written || ''', a label that this model has '
                || 'not seen and does not accept.'
    end as fault
from fql_read as c;
