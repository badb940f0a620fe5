-- One model's fql.paths, for rows in which the features at the positions `floats` are scaled in float32.
-- Grain: one row per tree, leaf and feature on the path to that leaf.

create or replace macro fql_private.paths(model, floats) as table
    with fql_floats as (
        select f.feature from fql.features as f
        where f.model = model and list_contains(floats, f.position)
    )

    select * from fql.paths as p
    where p.model = model and p.feature not in (select f.feature from fql_floats as f)
    union all by name
    select * from fql_private.float_paths as p
    where p.model = model and p.feature in (select f.feature from fql_floats as f);
