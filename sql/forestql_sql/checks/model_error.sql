-- Why a name is not a model of this store, or NULL if it is one.

create or replace macro fql_private.model_error(model_name) as (
    select
        case
            when not coalesce(bool_or(m.model = model_name), false)
                then concat(
                    'There is no model ''', model_name, '''. The store has: ',
                    coalesce(string_agg('''' || m.model || '''', ', ' order by m.model asc), 'none'), '.'
                )
        end
    from fql.models as m
);
