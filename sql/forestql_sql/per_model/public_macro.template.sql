-- How every public table macro is stored. A template, rendered with the macro's own `head` and `body`.
-- A macro looks names up in whichever store is in use, so it finds its result through a signpost: a macro that only its
-- own store has, and whose name is the message that DuckDB then quotes.
-- A macro that does not stream raises its errors from a branch of a union, which a filter on the result would prune and
-- a limit would never reach. So it is computed whole, and `offset 0` keeps filters out.

{{ head }} as table
    with fql_result as {{ "not materialized" if streams else "materialized" }} (
        {{ body }}
    )

    select * from query_table({{ signpost }}()) {{ "offset 0" if not streams }};
