-- The error message if the options of fql.monotonicity are invalid. NULL if they are valid.

create or replace macro fql_private.monotonicity_error(model_name, feature_names) as coalesce(
    fql_private.model_error(model_name),
    (
        select fql_private.feature_error(model_name, named.feature_name, null) as message
        from (select unnest(fql_private.name_list(feature_names)) as feature_name) as named
        order by message asc nulls last
        limit 1
    ),
    (
        select min('''' || f.feature || ''' is a category, so its values have no order. Name numeric features.')
        from fql.features as f
        where
            f.model = model_name and f.kind = 'category'
            and list_contains(fql_private.name_list(feature_names), f.feature)
    )
);
