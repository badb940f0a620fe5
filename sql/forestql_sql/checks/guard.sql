-- Raises an error message, if there is one; otherwise gives no rows. A public macro ends with `union all by name` of
-- this, since the optimiser drops an error() whose column is unused or that no row passes through.

create or replace macro fql_private.guard(error_message) as table
    select null::varchar as output
    from (select error_message as message) as found
    where case when found.message is null then false else error('forestql: ' || found.message) end;
