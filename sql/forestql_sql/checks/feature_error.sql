-- Why a name is not a model's feature of this kind, or NULL if it is one. A NULL kind accepts either.

create or replace macro fql_private.feature_error(model_name, feature_name, kind_name) as (
    select
        case
            when not coalesce(bool_or(f.feature = feature_name), false)
                then concat(
                    'Model ''', model_name, ''' has no feature ''', feature_name, '''. The nearest are: ',
                    array_to_string(max_by(
                        '''' || f.feature || '''', jaro_winkler_similarity(lower(f.feature), lower(feature_name)), 5
                    ), ', '), '.'
                )
            when bool_or(f.feature = feature_name and f.kind <> kind_name and f.kind = 'category')
                then concat('''', feature_name, ''' is a category, so it has no thresholds. Use label_histogram.')
            when bool_or(f.feature = feature_name and f.kind <> kind_name)
                then concat('''', feature_name, ''' is a number, so it has no labels. Use threshold_histogram.')
        end
    from fql.features as f
    where f.model = model_name
);
