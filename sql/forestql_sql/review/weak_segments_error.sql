-- The error message if a model and an output do not suit fql.weak_segments, or else NULL.

create or replace macro fql_private.weak_segments_error(model_name, output_name) as coalesce(
    (
        select min(fql_private.review_error(m.model, m.estimator, m.link, m.scale)) from fql.models as m
        where m.model = model_name
    ),
    fql_private.output_error(model_name, output_name)
);
