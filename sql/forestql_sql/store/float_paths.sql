-- The lines of fql.paths for scaled numbers, as fql_private.float_splits makes them.
-- Grain: one row for each model, tree, leaf and scaled number on the way to it.

create table fql_private.float_paths (
    model varchar collate "binary" not null,
    tree integer not null,
    leaf integer not null,
    feature varchar collate "binary" not null,
    low double not null,
    high double not null,
    allows_missing boolean not null,
    allows_placeholder boolean
);
