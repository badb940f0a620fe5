-- The positions of the features that are scaled in float32, or NULL. `cells_name` names some fql_private.cells.

create or replace macro fql_private.floats(cells_name) as (
    select list(c.position) from query_table(cells_name) as c
    where c.is_float and c.cell_id = c.position
);
