-- For each feature, whether it is scaled in float32, or NULL if none is. The lists give each feature's scaler, as in
-- fql.features, and the type of its column. An argument that a lambda reads is computed again for each entry, so `types`
-- is first passed through a list of one.

create or replace macro fql_private.float_features(scalers, types) as
list_transform(
    list_transform([types], lambda all_types: list_filter(list_distinct(scalers), lambda scaler: (
        fql_private.are_floats(list_filter(all_types, lambda type, i: scalers[i] = scaler))  -- noqa: LT01
    ))),
    lambda float_scalers: case
        when len(float_scalers) > 0
            then list_transform(scalers, lambda scaler: coalesce(list_contains(float_scalers, scaler), false))
    end
)[1];
