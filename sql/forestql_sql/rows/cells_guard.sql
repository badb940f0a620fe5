-- Raises why a model cannot take some rows, if it cannot. `cells` names their fql_private.cells.

create or replace macro fql_private.cells_guard(model, key, cells) as table
    select * from fql_private.guard(coalesce(
        fql_private.model_error(model),
        (
            select min_by(coalesce('Column ''' || c.feature || ''' ', '') || c.fault, coalesce(c.cell_id, -1))
            from query_table(cells) as c
            where c.fault is not null
        ),
        (
            select
                concat(
                    'The key column ''', key, ''' has ',
                    coalesce('''' || c.row_key::varchar || ''' more than once', 'a NULL'), '. Each row needs its own key.'
                )
            from query_table(cells) as c
            where c.position = 0
            group by c.row_key, case when typeof(c.row_key) = 'VARCHAR' then encode(c.row_key::varchar) end
            having c.row_key is null or c.row_key::varchar = 'nan' and typeof(c.row_key) <> 'VARCHAR' or count(*) > 1
            order by c.row_key asc
            limit 1
        )
    ));
