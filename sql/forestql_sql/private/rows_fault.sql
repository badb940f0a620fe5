-- Why a model cannot take these rows, or NULL if it can. `cells` names their fql_private.cells.

create or replace macro fql_private.rows_fault(model_name, rows, key, cells) as (
    with fql_names as materialized (
        select
            c.name,
            count(*) as times
        from fql_private.source_columns(rows) as c
        group by c.name
    ),

    fql_faults as (
        select
            1 as rank,
            fql_private.model_fault(model_name) as fault
        union all
        select
            2 as rank,
            case when n.times is null then 'The rows have no column ' else 'The rows have more than one column ' end
            || string_agg('''' || f.feature || '''', ', ' order by f.position) || '.' as fault
        from fql.features as f
        left join fql_names as n on fql_private.same_name(f.feature) = n.name
        where f.model = model_name and n.times is distinct from 1
        group by n.times
        union all
        select
            3 as rank,
            'The rows have no key column ''' || key || '''.' as fault
        where fql_private.same_name(key) not in (select n.name from fql_names as n)
        union all
        select
            4 as rank,
            concat(
                'The key column ''', key, ''' has ',
                coalesce('''' || c.row_key::varchar || ''' more than once', 'a NULL'), '. Each row needs its own key.'
            ) as fault
        from query_table(cells) as c
        where c.position = 0
        group by c.row_key
        having c.row_key is null or count(*) > 1
        union all
        select
            5 as rank,
            min(c.fault) as fault
        from query_table(cells) as c
    )

    select min_by(f.fault, f.rank) from fql_faults as f
);
