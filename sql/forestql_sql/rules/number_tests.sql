-- Conditions on numeric features, in words and in SQL, leaving missing values aside. Both are NULL if no number passes,
-- and empty if every number does. `conditions` names rows of fql_private.rule_conditions joined to
-- fql_private.rule_columns.
-- Grain: one row per condition on a numeric feature.

create or replace macro fql_private.number_tests(conditions) as table
    with fql_ranges as (
        select
            k.*,
            coalesce(k.low, '-inf'::double) < coalesce(k.high, 'inf'::double) or k.low is null as has_range,
            case when k.is_integer then floor(k.low) else k.low end as exact_low,
            case when k.is_integer then floor(k.high) else k.high end as exact_high,
            fql_private.shown_cut(k.low, k.low_threshold, k.is_integer, k.shown_unit, k.is_daily) as shown_low,
            fql_private.shown_cut(k.high, k.high_threshold, k.is_integer, k.shown_unit, k.is_daily) as shown_high,
            concat_ws(
                ' and ',
                k.as_number || ' > ' || fql_private.number_literal(exact_low),
                k.as_number || ' <= ' || fql_private.number_literal(exact_high)
            ) as in_range,
            k.as_number || ' between ' || fql_private.number_literal(k.placeholder_low)
            || ' and ' || fql_private.number_literal(k.placeholder_high) as is_placeholder,
            -- A placeholder with an open end is the numbers outside a function's domain.
            format('{:.7g}', case
                when isinf(k.placeholder_low) then nextafter(k.placeholder_high, 'inf'::double) + 0
                when isinf(k.placeholder_high) then nextafter(k.placeholder_low, '-inf'::double)
                else (k.placeholder_low + k.placeholder_high) / 2
            end) as placeholder,
            case when isinf(k.placeholder_low) then ' < ' when isinf(k.placeholder_high) then ' > ' else ' = ' end
                as inside_operator,
            case when isinf(k.placeholder_low) then ' >= ' when isinf(k.placeholder_high) then ' <= ' else ' <> ' end
                as outside_operator
        from query_table(conditions) as k
        where k.kind = 'number'
    ),

    -- The number that is shown may itself go right, as XGBoost's thresholds do.
    fql_limit_texts as (
        select
            r.*,
            fql_private.number_text(r.shown_low, 'timestamp', r.shown_unit) || r.zone as low_text,
            fql_private.number_text(r.shown_high, 'timestamp', r.shown_unit) || r.zone as high_text,
            case when r.shown_low > r.low then '= ' else ' ' end as low_ending,
            case when r.shown_high > r.high then ' < ' else ' <= ' end as high_operator
        from fql_ranges as r
    ),

    fql_parts as (
        select
            r.*,
            case
                when not r.has_range then null
                else coalesce(
                    r.low_text || ' <' || r.low_ending || r.feature || r.high_operator || r.high_text,
                    r.feature || ' >' || r.low_ending || r.low_text,
                    r.feature || r.high_operator || r.high_text,
                    ''
                )
            end as range_words,
            case when r.has_range then r.in_range end as range_sql,
            r.has_range and coalesce(r.placeholder_high > r.low, true) and coalesce(r.placeholder_low <= r.high, true)
                as overlaps_placeholder,
            r.has_range and coalesce(r.placeholder_low > r.low, true) and coalesce(r.placeholder_high <= r.high, true)
                as contains_placeholder,
            -- The placeholder has its own side at each split, so the range may wrongly include or exclude it.
            case
                when r.placeholder is null then null
                when r.allows_special and not contains_placeholder then 'add'
                when not r.allows_special and overlaps_placeholder then 'remove'
            end as amendment
        from fql_limit_texts as r
    )

    select
        p.node_id,
        p.position,
        case
            when p.amendment = 'add' then concat_ws(' or ', p.range_words, p.feature || p.inside_operator || p.placeholder)
            -- That a value is not infinite goes without saying.
            when p.amendment = 'remove' and isfinite(p.placeholder_low) and isfinite(p.placeholder_high)
                then concat_ws(' and ', nullif(p.range_words, ''), p.feature || p.outside_operator || p.placeholder)
            else p.range_words
        end as words,
        case p.amendment
            when 'add' then concat_ws(' or ', p.range_sql, p.is_placeholder)
            when 'remove' then concat_ws(' and ', nullif(p.range_sql, ''), 'not ' || p.is_placeholder)
            else p.range_sql
        end as test,
        coalesce(p.amendment = 'add', false) as has_or
    from fql_parts as p;
