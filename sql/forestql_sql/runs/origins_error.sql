-- The error message if some runs cannot be read together, and otherwise NULL. `origins_name` names their
-- fql_private.origins.

create or replace macro fql_private.origins_error(origins_name, max_models) as (
    select
        coalesce(
            min(case
                when o.kind <> 'explain'
                    then concat('''', o.run, ''' is a result of ', o.kind, '. This needs one of explain.')
                when m.model is null
                    then concat('''', o.run, ''' explains model ''', o.model, ''', which has since been removed.')
                when m.model_id <> o.model_id
                    then concat(
                        '''', o.run, ''' explains model ''', o.model, ''', which has since been replaced. ',
                        'Explain the rows again.'
                    )
            end),
            case
                when min(o.scale) <> max(o.scale)
                    then concat(
                        'Runs on different scales cannot be mixed: ''', min_by(o.run, o.scale), ''' is in ', min(o.scale),
                        ' and ''', max_by(o.run, o.scale), ''' in ', max(o.scale), '.'
                    )
                when min(o.method) <> max(o.method)
                    then concat(
                        'Runs of different methods cannot be mixed: ''', min_by(o.run, o.method), ''' is by ',
                        min(o.method), ' and ''', max_by(o.run, o.method), ''' by ', max(o.method), '.'
                    )
                when count(distinct o.model) > max_models
                    then concat(
                        'Runs of different models, ''', min(o.model), ''' and ''', max(o.model),
                        ''', cannot be mixed here. Use compare_runs.'
                    )
            end
        )
    from query_table(origins_name) as o
    left join fql.models as m on o.model = m.model
);
