-- Raises the fault, if there is one; otherwise gives no rows. A public macro ends with `union all by name` of
-- this, since the optimiser drops an error() whose column is unused or that no row passes through.
-- Macros look names up where they are called, so that of an attached store could read another store's tables.
-- Each public macro therefore passes the id of its own store, which forestql writes into it.

create or replace macro fql_private.guard(opened_as, fault) as table
    select null::varchar as output
    from (
        select
            case
                when s.store_id = opened_as then fault
                else 'This macro belongs to another store than the fql schema in use. Run USE with its store first.'
            end as message
        from fql.store as s
    ) as found
    where case when found.message is null then false else error('forestql: ' || found.message) end;
