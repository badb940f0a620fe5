-- Why a table lacks one of some columns, or NULL if it has them all. A NULL name asks for nothing.

create or replace macro fql_private.column_error(rows_name, wanted_names) as (
    select min(concat('The rows have no column ''', w.wanted, '''.'))
    from (select unnest(wanted_names::varchar[]) as wanted) as w
    where
        w.wanted is not null
        and fql_private.same_name(w.wanted) not in (select c.name from fql_private.column_types(rows_name) as c)
);
