-- fql.nodes' splits on scaled numbers, as they are when the scaler computes in float32 and so rounds otherwise.
-- Grain: one row for each model, tree and such split.

create table fql_private.float_splits (
    model varchar collate "binary" not null,
    tree integer not null,
    node integer not null,
    feature_position integer not null,
    boundary double not null,
    missing_side varchar not null,
    placeholder_side varchar
);
