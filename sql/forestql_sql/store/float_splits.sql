-- The splits of fql.nodes on scaled numeric features, for a scaler that computes in float32 and so rounds differently.
-- Grain: one row per model, tree and split on a scaled numeric feature.

create table fql_private.float_splits (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    feature_position integer not null,
    boundary double not null,
    missing_side varchar not null,
    placeholder_side varchar
);
