-- What reading rows needs to know of a model's features, as lists in the features' order. Each model keeps this as a
-- table of its own. Labels are in the order of their codes, and their keys are bytes, which no collation affects.
-- Grain: one row.

create or replace macro fql_private.feature_lists(model_name) as table
    with fql_labels as (
        select
            f.position,
            list(l.label::varchar order by l.code asc) as labels,
            list(encode(fql_private.label_key(l.label, f.value_type)) order by l.code asc) as label_keys,
            list(l.number order by l.code asc) as label_numbers
        from fql.labels as l
        inner join fql.features as f on l.model = f.model and l.feature = f.feature
        where l.model = model_name
        group by f.position
    )

    select
        list(f.feature::varchar order by f.position asc) as fql_names,
        list(fql_private.same_name(f.feature::varchar) order by f.position asc) filter (where f.expression is null)
            as fql_same_names,
        list(f.scaler order by f.position asc) as fql_scalers,
        list(f.kind = 'category' order by f.position asc) as fql_is_category,
        list(f.value_type order by f.position asc) as fql_value_type,
        list(f.time_unit order by f.position asc) as fql_time_unit,
        list(f.allows_missing order by f.position asc) as fql_allows_missing,
        list(f.allows_unseen order by f.position asc) as fql_allows_unseen,
        list(f.text_labels order by f.position asc) as fql_text_labels,
        list(f.placeholder_low order by f.position asc) as fql_placeholder_low,
        list(f.placeholder_high order by f.position asc) as fql_placeholder_high,
        list(f.refused_numbers::double[][] order by f.position asc) as fql_refused_numbers,
        list(l.labels order by f.position asc) as fql_labels,
        list(l.label_keys order by f.position asc) as fql_label_keys,
        list(l.label_numbers order by f.position asc) as fql_label_numbers
    from fql.features as f
    left join fql_labels as l on f.position = l.position
    where f.model = model_name;
