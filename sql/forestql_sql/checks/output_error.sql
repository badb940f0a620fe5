-- Why a name does not pick one of a model's outputs, or NULL if it does. NULL picks the only one.

create or replace macro fql_private.output_error(model_name, output_name) as (
    select
        case
            when count(*) filter (where o.output = coalesce(output_name::varchar, o.output)) <> 1
                then concat(
                    coalesce('Model ''' || model_name || ''' has no output ''' || output_name || '''', 'Say which output'),
                    '. The outputs are: ', string_agg('''' || o.output || '''', ', ' order by o.position asc), '.'
                )
        end
    from fql.outputs as o
    where o.model = model_name
);
