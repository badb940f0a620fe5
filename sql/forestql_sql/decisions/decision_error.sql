-- The error message if a model, an output and a cutoff do not define a decision. NULL if they do.

create or replace macro fql_private.decision_error(model_name, output_name, cutoff_value) as coalesce(
    fql_private.model_error(model_name),
    (
        select
            case
                when output_name is not null or cutoff_value is not null or count(distinct o.target) > 1
                    then fql_private.output_error(model_name, output_name)
            end
        from fql.outputs as o
        where o.model = model_name
    ),
    (
        select
            case
                when m.task = 'regression' and cutoff_value is null and o.cutoff is null
                    then concat('Model ''', model_name, ''' predicts a number, so a decision needs a cutoff.')
                when not isfinite(cutoff_value::double) then concat('The cutoff must be finite, not ', cutoff_value, '.')
                when m.task <> 'regression' and not (cutoff_value::double > 0 and cutoff_value::double < 1)
                    then concat('The cutoff is a probability, so it must be between 0 and 1, not ', cutoff_value, '.')
            end
        from fql.models as m
        inner join fql.outputs as o on m.model = o.model and o.position = 0
        where m.model = model_name
    )
);
