-- The rows of fql.paths for scaled numeric features, computed from fql_private.float_splits.
-- Grain: one row per model, tree, leaf and scaled numeric feature on the path to that leaf.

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
