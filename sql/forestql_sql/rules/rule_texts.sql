-- Rules in words and as WHERE clauses. The words mention missing values and the time of day only for columns in which
-- the rows have them. `conditions` names rows of fql_private.rule_conditions, and `feature_values` names the rows'
-- fql_private.feature_values.
-- Grain: one row per node in `conditions`.

create or replace macro fql_private.rule_texts(model, rows, conditions, feature_values) as table
    with fql_column_contents as (
        select
            c.position,
            coalesce(bool_or(c.code = fql_private.missing_code()), false) as has_missing,
            bool_and(c.value % fql_private.time_count(86400e6, f.time_unit) = 0) as is_daily
        from query_table(feature_values) as c
        inner join fql.features as f on f.model = model and c.position = f.position
        group by c.position
    ),

    fql_described as materialized (
        select
            k.*,
            c.* exclude (position),
            s.has_missing,
            s.is_daily
        from query_table(conditions) as k
        inner join fql_private.rule_columns(model, rows) as c on k.position = c.position
        inner join fql_column_contents as s on k.position = s.position
    ),

    fql_tests as (
        select * from fql_private.number_tests('fql_described')
        union all
        select * from fql_private.label_tests(model, 'fql_described')
    ),

    fql_parts as (
        select
            k.node_id,
            k.depth,
            case
                when t.words is null then k.feature || ' is missing'
                when t.words = '' then case when not k.allows_missing then k.feature || ' is not missing' end
                when k.allows_missing and k.has_missing then '(' || t.words || ' or missing)'
                when t.has_or then '(' || t.words || ')'
                else t.words
            end as words,
            case
                when t.test is null then case when k.allows_missing then k.as_given || ' is null' else 'false' end
                when t.test = '' then case when k.allows_missing then 'true' else k.as_given || ' is not null' end
                when k.allows_missing then '(' || t.test || ' or ' || k.as_given || ' is null)'
                when t.test like '% or %' then '(' || t.test || ')'
                else t.test
            end as test
        from fql_described as k
        inner join fql_tests as t on k.node_id = t.node_id and k.position = t.position
    )

    select
        p.node_id,
        coalesce(string_agg(p.words, ' and ' order by p.depth asc), 'all rows') as rule,
        string_agg(p.test, ' and ' order by p.depth asc) as clause
    from fql_parts as p
    group by p.node_id;
