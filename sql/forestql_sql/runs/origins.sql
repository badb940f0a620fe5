-- Where the contributions in some tables or views come from. A view is followed, by the names in its text, to the
-- stored runs that it reads and to its calls of fql.explain. Nothing is known of any other table.
-- Grain: one row per name and each run or call behind it.

create or replace macro fql_private.origins(names) as table
    with recursive fql_views as materialized (
        select
            fql_private.bare_name(v.view_name) as name,
            v.sql
        from duckdb_views() as v
        where v.database_name in (current_database(), 'temp') and v.schema_name = 'main' and not v.internal
    ),

    fql_read (run, name) as (
        select
            given.run,
            fql_private.bare_name(given.run) as name
        from (select unnest(names::varchar[]) as run) as given
        union
        select
            r.run,
            fql_private.bare_name(unnest(regexp_extract_all(v.sql, '(?:FROM|JOIN) \(*((?:"[^"]*"|[\w.])+)', 1))) as name
        from fql_read as r
        inner join fql_views as v on r.name = v.name
    ),

    fql_calls as (
        select
            r.run,
            unnest(regexp_extract_all(v.sql, '(?i)fql\."?explain"?\(''((?:[^'']|'''')*)''', 1)) as quoted_model
        from fql_read as r
        inner join fql_views as v on r.name = v.name
    )

    select
        r.run,
        stored.model,
        stored.model_id,
        stored.kind,
        stored.method,
        stored.scale,
        stored.key,
        stored.n_rows
    from fql_read as r
    inner join fql.runs as stored on r.name = fql_private.bare_name(stored.table_name)
    -- A table that the user has since made under the same name has no such comment.
    inner join duckdb_tables() as t
        on lower(stored.table_name) = lower(t.table_name) and starts_with(t.comment, 'Stored by forestql')
    where
        t.database_name = current_database() and t.schema_name = 'main'
        and (stored.kind = 'explain' or r.name = fql_private.bare_name(r.run))
    union
    select
        c.run,
        m.model,
        m.model_id,
        'explain' as kind,
        'path' as method,
        m.scale,
        null as key,
        null as n_rows
    from fql_calls as c
    inner join fql.models as m on replace(c.quoted_model, '''''', '''') = m.model;
