-- The user's rows as the model reads them. A cell is an ordinary number, or else has a code: a label's, -1 for a
-- gap, or -2 for a special value, which is a number's placeholder or an unseen label. `fault` says why the model
-- cannot take the rows, and fql_private.cells_guard raises it.
-- Grain: one row for each row and feature, and one, with no cell_id, for each fault in the columns.

create or replace macro fql_private.cells(model, rows, key) as table
    with fql_columns as materialized (
        select * from fql_private.source_columns(rows)
    ),

    fql_bound as materialized (
        select
            f.*,
            m.n_features,
            m.n_outputs,
            c.place,
            c.type,
            f.kind = 'category' as is_category,
            -- Text is matched to text labels as it stands. Otherwise 1, 1.0 and true are one label.
            is_category and c.type similar to 'VARCHAR|ENUM.*' and f.text_labels as is_literal,
            f.scaler is not null and fql_private.are_floats(list(c.type) over (partition by f.scaler)) as is_float
        from fql.features as f
        inner join fql.models as m on f.model = m.model
        left join fql_columns as c on fql_private.same_name(f.feature) = c.name
        where f.model = model
    ),

    fql_labels as (
        select
            b.place,
            l.code,
            l.label,
            -- Bytes, so that no collation of the caller's can make two labels one.
            encode(fql_private.label_key(l.label, b.value_type)) as label_key,
            case when not b.is_literal then l.number end as number
        from fql.labels as l
        inner join fql_bound as b on l.feature = b.feature
        where l.model = model
    ),

    fql_raw as (
        select
            s.row_key,
            s.row_id,
            unnest(s.numbers) as number,
            unnest(s.texts) as written,
            generate_subscripts(s.numbers, 1) as place
        from fql_private.source(rows, key) as s
    ),

    fql_typed as (
        select
            r.row_key,
            r.row_id,
            r.place,
            r.written,
            case
                when b.type = 'BIT' then try_cast(r.written as double)
                when b.time_unit is null or r.number is not null then r.number
                else fql_private.time_count(fql_private.parse_time(r.written), b.time_unit)
            end as number,
            case when b.is_category then encode(fql_private.label_key(r.written, b.value_type)) end as label_key
        from fql_raw as r
        inner join fql_bound as b on r.place = b.place
    ),

    fql_read as (
        select
            r.row_key,
            (r.row_id * b.n_features + b.position)::integer as cell_id,
            b.n_outputs,
            b.feature,
            b.position,
            b.is_float,
            case when b.is_literal then r.written is null else coalesce(isnan(r.number), r.written is null) end as is_gap,
            case when not b.is_category and not is_gap then r.number end as value,
            case
                when b.is_category and not is_gap
                    then coalesce(by_text.label, by_number.label, r.written, r.number::varchar)
                when b.value_type = 'timestamp' then fql_private.number_text(value, b.value_type, b.time_unit)
            end as value_text,
            case
                when is_gap then -1
                when b.is_category then coalesce(by_text.code, by_number.code, -2)
                when r.number between b.placeholder_low and b.placeholder_high then -2
            end as code,
            case
                when b.is_float and not b.allows_float32
                    then 'is float32, whose rounding in this Pipeline forestql cannot follow. Cast it to double.'
                when is_gap and not b.allows_missing then 'has a missing value, which this model does not accept. Fill it in.'
                when is_gap or by_text.code is not null or by_number.code is not null then null
                when r.number is null and b.time_unit is not null
                    then 'must hold dates written like 2024-01-31, but has ''' || r.written || '''.'
                when
                    r.number is null and b.text_labels is not true
                    and (not b.is_category or try_cast(r.written as boolean) is null)
                    then 'must hold numbers, but has ''' || r.written || '''.'
                when b.value_type = 'code' and r.number <> trunc(r.number)
                    then 'must hold category codes, which are whole numbers, but has ''' || value_text || '''.'
                when b.is_category and b.value_type not in ('text', 'number', 'code') and r.label_key is null
                    then 'must hold ' || fql_private.value_description(b.value_type) || ', but has ''' || value_text || '''.'
                when not b.allows_unseen
                    then 'has ''' || value_text || ''', a label that this model has not seen and does not accept.'
            end as fault
        from fql_typed as r
        inner join fql_bound as b on r.place = b.place
        left join fql_labels as by_text on r.place = by_text.place and r.label_key = by_text.label_key
        left join fql_labels as by_number
            on
                r.place = by_number.place
                and coalesce(r.number, try_cast(r.written as boolean)::double) = by_number.number
    ),

    fql_unbound as (
        select
            b.feature,
            b.position,
            case count(b.place) when 0 then 'no column' else 'more than one column' end as lack
        from fql_bound as b
        group by all
        having count(b.place) <> 1
    )

    select * exclude (is_gap) from fql_read
    union all by name
    select 'The rows have ' || u.lack || string_agg(' ''' || u.feature || '''', ',' order by u.position) || '.' as fault
    from fql_unbound as u
    group by u.lack
    union all by name
    select 'The rows have no key column ''' || key || '''.' as fault
    from fql_columns as c
    having count(*) filter (where c.name = fql_private.same_name(key)) = 0;
