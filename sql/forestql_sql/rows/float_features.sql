-- For each feature, whether it is scaled in float32, or NULL if none is. The lists give each feature's scaler, as in
-- fql.features, and the type of its column.

create or replace macro fql_private.float_features(scalers, types) as
list_filter(
    [list_transform(scalers, lambda scaler: (
        scaler is not null
        and fql_private.are_floats(list_filter(types, lambda type, i: scalers[i] = scaler))  -- noqa: LT01
    ))],
    lambda are_floats: list_bool_or(are_floats)
)[1];
