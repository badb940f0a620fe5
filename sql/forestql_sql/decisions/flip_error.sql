-- The error message if the options of fql.flips are invalid. NULL if they are valid.

create or replace macro fql_private.flip_error(
    model_name, output_name, cutoff_value, feature_names, allowed_lists, integer_names
) as coalesce(
    fql_private.decision_error(model_name, output_name, cutoff_value),
    (
        select fql_private.feature_error(model_name, named.feature_name, null) as message
        from (
            select
                unnest(list_concat(
                    fql_private.name_list(feature_names),
                    fql_private.name_list(integer_names),
                    map_keys(allowed_lists::map (varchar, varchar))
                )) as feature_name
        ) as named
        order by message asc nulls last
        limit 1
    ),
    (
        select min('''' || f.feature || ''' is derived, so it changes only with its inputs. Name those.')
        from fql.features as f
        where
            f.model = model_name and f.expression is not null and list_contains(
                list_concat(fql_private.name_list(feature_names), map_keys(allowed_lists::map (varchar, varchar))),
                f.feature
            )
    ),
    (select min(a.error_message) from fql_private.allowed_values(model_name, allowed_lists) as a)
);
