-- The user's rows as one model reads them. A template, rendered for each model, which leaves out what it does not need.
-- Grain: one row per input row, with row_key, fql_spelling, the columns to keep, and lists with an entry for each feature:
--   fql_codes: NULL for an ordinary number, 0 for a missing value, 1 for a placeholder or an unseen label, and 2 plus
--       the code of a label.
--   fql_numbers: What splits compare: the ordinary numbers, with NULL where there is a code.
--   fql_values, fql_texts: As `value` and `value_text` in fql.explain.
--   fql_is_float: Whether a Pipeline scales the feature in float32. NULL if none is.

{% set has_labels = features | selectattr("kind", "eq", "category") | list %}
{% set has_keyed_labels = features | selectattr("has_keyed_labels") | list %}
{% set has_times = features | selectattr("time_unit") | list %}
{% set has_scalers = features | selectattr("scaler") | list %}
{% set has_types = has_labels or has_scalers or expressions %}
{% set label_key = "fql_private.label_key(fql_written[i], fql_value_type[i])" if has_keyed_labels else "fql_written[i]" %}
create or replace macro fql_private.encode_{{ id }}(rows, no_rows, key, keep := []::varchar[]) as table
    -- One row, with the model's lists and where the table has each feature. It comes first, since it checks the columns.
    with fql_layout as (
        select
            f.*,
            list_transform(f.fql_same_names, lambda name: list_position(t.names, name)) as fql_order,
            {% if has_types %}
            list_select(t.types, fql_order){{ " || ['DOUBLE']" * expressions | length }} as fql_types,
            {% endif %}
            {{ "fql_private.float_features(f.fql_scalers, fql_types)" if has_scalers else "null::boolean[]" }}
                as fql_is_float
        from fql_private.table_columns(
            no_rows, list_concat({{ raw_features | map(attribute="feature") | literals }}, keep, [key::varchar]), key::varchar
        ) as c
        cross join fql_private.features_{{ id }} as f
        cross join (
            select
                {% if has_types %}
                [unpack(typeof({{ feature_columns }}))] as types,
                {% endif %}
                list_transform([unpack(alias({{ feature_columns }}))], lambda name: fql_private.same_name(name)) as names
            from query_table(no_rows)
            right join (select 1 as "fql one") on true
        ) as t
    ),

    -- The features as two lists, in the table's order. Writing doubles as text is slow, and seldom needed.
    fql_listed as (
        select
            columns('^fql kept (.*)') as "\1",
            hash(fql_private.spelling("fql kept row_key")) as fql_spelling,
            [unpack(typeof({{ feature_columns }}))] as fql_given_types,
            [unpack(try_cast({{ feature_columns }} as double))] as fql_cast,
            {% if has_labels or expressions %}
            [unpack(fql_private.text_unless_double({{ feature_columns }}))] as fql_spelt
            {% else %}
            case
                when list_count(fql_cast) < len(fql_cast) or list_contains(fql_given_types, 'BIT')
                    then [unpack({{ feature_columns }}::varchar)]
            end as fql_spelt
            {% endif %}
        from fql_private.with_kept(rows, key, keep)
    ),

    -- The window is by the key alone, so a caller's filter on the key still reaches the table's scan.
    fql_ordered as (
        select
            layout.*,
            r.* exclude (fql_given_types, fql_cast, fql_spelt),
            list_select(fql_private.with_bits_read(r.fql_cast, r.fql_spelt, r.fql_given_types), layout.fql_order)
                as fql_cast,
            list_select(r.fql_spelt, layout.fql_order) as fql_written
        from fql_layout as layout
        cross join (
            select
                *,
                row_number() over (partition by row_key, fql_spelling) as fql_copy
            from fql_listed
        ) as r
    ),

    {% if has_labels or has_times %}
    fql_typed as (
        select * replace (
            list_transform(fql_cast, lambda number, i: case
                {% if has_labels %}
                -- Text matches text as it stands. Otherwise 1, 1.0 and true are one label.
                when fql_text_labels[i] and fql_private.is_text_type(fql_types[i]) then null
                when number is null and fql_is_category[i] then fql_private.label_number(fql_written[i])
                {% endif %}
                {% if has_times %}
                when number is null then fql_private.time_count(fql_private.parse_time(fql_written[i]), fql_time_unit[i])
                {% endif %}
                else number
            end) as fql_cast
        )
        from fql_ordered
    ),

    {% endif %}
    {% set read = "fql_typed" if has_labels or has_times else "fql_ordered" %}
    {% if expressions %}
    -- The derived features come after the raw ones.
    fql_inputs as (
        select
            *
            {% for name, value in inputs.items() %}
            , {{ value }} as {{ name }}
            {% endfor %}
        from {{ read }}
    ),

    fql_derived as (
        select * replace (
            fql_cast || [
                {% for expression in expressions %}
                {% set is_text = features[raw_features | length + loop.index0].text_labels %}
                {{ "null" if is_text else "try_cast(%s as double)" % expression }},
                {% endfor %}
            ] as fql_cast,
            fql_written || [
                {% for expression in expressions %}
                fql_private.text_unless_double({{ expression }}),
                {% endfor %}
            ] as fql_written
        )
        from fql_inputs
    ),

    {% endif %}
    fql_coded as (
        select
            *,
            -- A negative code says why the model cannot take the value; see fql_private.value_error.
            list_transform(fql_cast, lambda number, i: case
                when coalesce(isnan(number), fql_written[i] is null) then case when fql_allows_missing[i] then 0 else -1 end
                {% if has_labels %}
                when fql_is_category[i]
                    then coalesce(
                        1 + list_position(fql_label_keys[i], encode({{ label_key }})),
                        case when number is not null then 1 + list_position(fql_label_numbers[i], number) end,
                        case
                            {% if has_keyed_labels %}
                            when fql_private.value_description(fql_value_type[i]) is not null and {{ label_key }} is null
                                then -2
                            {% endif %}
                            when number is null and not fql_text_labels[i] then -2
                            when fql_value_type[i] = 'code' and number <> trunc(number) then -2
                            when fql_allows_unseen[i] then 1
                            else -3
                        end
                    )
                {% endif %}
                when number is null then -2
                {% if features | rejectattr("placeholder_low", "none") | list %}
                when number between fql_placeholder_low[i] and fql_placeholder_high[i] then 1
                {% endif %}
                {% if features | selectattr("refused_numbers") | list %}
                when len(list_filter(fql_refused_numbers[i], lambda ends: number between ends[1] and ends[2])) > 0 then -4
                {% endif %}
            end) as fql_codes
        from {{ "fql_derived" if expressions else read }}
    )

    select
        columns(lambda name: fql_private.is_carried(name)),
        fql_codes,
        -- The checks are here, since every walk needs this column, and so no filter can skip them.
        case
            when fql_copy > 1 or fql_private.is_missing(row_key) then error(fql_private.key_error(key, row_key))
            {% for f in features if f.is_input %}
            when fql_types[{{ f.position + 1 }}] = 'FLOAT' then error(fql_private.float_error({{ f.feature | literal }}))
            {% endfor %}
            {% if features | rejectattr("allows_float32") | rejectattr("is_input") | list %}
            when fql_is_float is not null then error(fql_private.float_error(fql_names[list_position(fql_is_float, true)]))
            {% endif %}
            when list_count(fql_codes) = 0 then fql_cast
            else list_transform(fql_codes, lambda code, i: case
                when code is null then fql_cast[i]
                when code < 0 then error(fql_private.value_error(
                    code, fql_names[i], fql_value_type[i], fql_time_unit[i], fql_cast[i], fql_written[i]
                ))
            end)
        end as fql_numbers,
        list_transform(fql_cast, lambda number, i: (
            case when {{ "not fql_is_category[i] and " if has_labels }}not isnan(number) then number end
        )) as fql_values,
        {% if has_labels or has_times %}
        list_transform(fql_codes, lambda code, i: case
            when code > 1 then fql_labels[i][code - 1]
            when code = 1 and fql_is_category[i] then coalesce(fql_written[i], fql_cast[i]::varchar)
            {% if has_times %}
            when code is distinct from 0 and fql_value_type[i] = 'timestamp'
                then fql_private.number_text(fql_cast[i], 'timestamp', fql_time_unit[i])
            {% endif %}
        end) as fql_texts,
        {% else %}
        null::varchar[] as fql_texts,
        {% endif %}
        fql_is_float
    from fql_coded;
