-- The error message if the options of fql.flips are invalid. NULL if they are valid. The values in `allowed` are checked
-- by fql_private.allowed_values.

create or replace macro fql_private.flip_error(
    model_name, output_name, cutoff_value, feature_names, allowed_lists, integer_names, ways, weights, max_changes
) as coalesce(
    fql_private.decision_error(model_name, output_name, cutoff_value),
    fql_private.count_error('max_changes', max_changes, 3),
    (
        select
            coalesce(
                fql_private.feature_error(model_name, named.feature_name, null),
                '''' || derived.feature || ''' is derived, so it changes only with its inputs. Name those.'
            ) as message
        from (
            select
                unnest(list_concat(
                    fql_private.name_list(feature_names),
                    fql_private.name_list(integer_names),
                    map_keys(allowed_lists::map (varchar, varchar)),
                    map_keys(ways::map (varchar, varchar)),
                    map_keys(weights::map (varchar, varchar))
                )) as feature_name
        ) as named
        left join fql.features as derived
            on derived.model = model_name and named.feature_name = derived.feature and derived.expression is not null
        order by message asc nulls last
        limit 1
    ),
    (select min(t.error_message) from fql_private.flip_terms(model_name, ways, weights) as t)
);
