-- Conditions on categorical features, in the same form as fql_private.number_tests. If unseen labels pass a condition,
-- its SQL lists the labels that fail it.
-- Grain: one row per condition on a categorical feature.

create or replace macro fql_private.label_tests(model, conditions) as table
    with fql_labels as (
        select
            k.*,
            l.code,
            l.label,
            case when k.needs_key then fql_private.label_key(l.label, k.value_type) else l.label end as literal,
            fql_private.has_label(k.labels, l.code) as passes,
            passes <> k.allows_special as is_listed,
            case when not k.is_literal then l.number end as number
        from query_table(conditions) as k
        left join fql.labels as l on l.model = model and k.feature = l.feature
        where k.kind = 'category'
    ),

    fql_lists as (
        select
            l.node_id,
            l.position,
            l.feature,
            l.as_number,
            l.as_text,
            l.allows_special,
            coalesce(list(l.label order by l.code asc) filter (where l.passes), []) as passing,
            coalesce(list(l.label order by l.code asc) filter (where not l.passes and l.code is not null), []) as failing,
            string_agg(fql_private.number_literal(l.number), ', ' order by l.code asc)
            filter (where l.is_listed) as numbers,
            string_agg('''' || replace(l.literal, '''', '''''') || '''', ', ' order by l.code asc)
            filter (where l.is_listed and l.number is null) as texts
        from fql_labels as l
        group by all
    ),

    fql_label_listings as (
        select
            l.*,
            len(l.failing) < len(l.passing) as is_negative,
            case when is_negative then l.failing else l.passing end as shown_labels,
            concat(array_to_string(shown_labels[:6], ', '), ' and ' || nullif(len(shown_labels[7:]), 0) || ' more')
                as listing,
            case when l.allows_special then ' not in (' else ' in (' end as operator
        from fql_lists as l
    )

    select
        s.node_id,
        s.position,
        case
            when len(s.shown_labels) = 1 and s.is_negative then s.feature || ' <> ' || s.listing
            when len(s.shown_labels) = 1 then s.feature || ' = ' || s.listing
            when len(s.shown_labels) > 1 and s.is_negative then s.feature || ' not in (' || s.listing || ')'
            when len(s.shown_labels) > 1 then s.feature || ' in (' || s.listing || ')'
            when s.is_negative and s.allows_special then ''
            when s.is_negative then s.feature || ' is a known label'
            when s.allows_special then s.feature || ' is a new label'
        end as words,
        case
            when s.numbers is not null or s.texts is not null or s.allows_special
                then concat_ws(
                    case when s.allows_special then ' and ' else ' or ' end,
                    s.as_number || s.operator || s.numbers || ')',
                    s.as_text || s.operator || s.texts || ')'
                )
        end as test,
        false as has_or
    from fql_label_listings as s;
