-- Conditions on numbers, in words and in SQL, but for gaps. Both are NULL if no number passes, and empty if all do.
-- `conditions` names lines of fql_private.rule_conditions, each with its feature's fql_private.rule_columns.
-- Grain: one row for each condition on a number.

create or replace macro fql_private.number_tests(conditions) as table
    with fql_ranges as (
        select
            k.*,
            coalesce(k.low, '-inf'::double) < coalesce(k.high, 'inf'::double) or k.low is null as has_range,
            case when k.is_integer then floor(k.low) else k.low end as exact_low,
            case when k.is_integer then floor(k.high) else k.high end as exact_high,
            case when k.is_integer then fql_private.number_literal(exact_low) else format('{:.7g}', k.said_low) end
                as above,
            case when k.is_integer then fql_private.number_literal(exact_high) else format('{:.7g}', k.said_high) end
                as up_to,
            concat_ws(
                ' and ',
                k.as_number || ' > ' || fql_private.number_literal(exact_low),
                k.as_number || ' <= ' || fql_private.number_literal(exact_high)
            ) as in_range,
            k.as_number || ' between ' || fql_private.number_literal(k.placeholder_low)
            || ' and ' || fql_private.number_literal(k.placeholder_high) as is_placeholder,
            format('{:.7g}', (k.placeholder_low + k.placeholder_high) / 2) as placeholder
        from query_table(conditions) as k
        where k.kind = 'number'
    ),

    fql_parts as (
        select
            r.*,
            case
                when not r.has_range then null
                else coalesce(
                    r.above || ' < ' || r.feature || ' <= ' || r.up_to,
                    r.feature || ' > ' || r.above,
                    r.feature || ' <= ' || r.up_to,
                    ''
                )
            end as range_words,
            case when r.has_range then r.in_range end as range_sql,
            r.has_range and coalesce(r.placeholder_high > r.low, true) and coalesce(r.placeholder_low <= r.high, true)
                as touches,
            r.has_range and coalesce(r.placeholder_low > r.low, true) and coalesce(r.placeholder_high <= r.high, true)
                as holds,
            -- The placeholder takes a way of its own, which the range may not show.
            case
                when r.placeholder is null then null
                when r.allows_special and not holds then 'add'
                when not r.allows_special and touches then 'remove'
            end as amendment
        from fql_ranges as r
    )

    select
        p.node_id,
        p.position,
        case p.amendment
            when 'add' then concat_ws(' or ', p.range_words, p.feature || ' = ' || p.placeholder)
            when 'remove' then concat_ws(' and ', nullif(p.range_words, ''), p.feature || ' <> ' || p.placeholder)
            else p.range_words
        end as words,
        case p.amendment
            when 'add' then concat_ws(' or ', p.range_sql, p.is_placeholder)
            when 'remove' then concat_ws(' and ', nullif(p.range_sql, ''), 'not ' || p.is_placeholder)
            else p.range_sql
        end as test,
        coalesce(p.amendment = 'add', false) as has_or
    from fql_parts as p;
