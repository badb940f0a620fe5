-- The error message if rows of two origins cannot be read together, and otherwise NULL.

create or replace macro fql_private.mix_error(first_run, one, second_run, other, allows_two_models) as
case
    when fql_private.plain_scale(one['scale']) <> fql_private.plain_scale(other['scale'])
        then concat(
            'Runs on different scales cannot be mixed: ''', first_run, ''' is in ', one['scale'],
            ' and ''', second_run, ''' is in ', other['scale'], '. Explain both on the prediction scale.'
        )
    when one['method'] <> other['method']
        then concat(
            'Runs of different methods cannot be mixed: ''', first_run, ''' is by ', one['method'],
            ' and ''', second_run, ''' by ', other['method'], '.'
        )
    when encode(one['model']) <> encode(other['model']) and not allows_two_models
        then concat(
            'Runs of different models, ''', one['model'], ''' and ''', other['model'],
            ''', cannot be mixed here. Use compare_runs.'
        )
    when one['model_id'] <> other['model_id'] and not allows_two_models
        then concat(
            '''', first_run, ''' has rows from two versions of model ''', one['model'],
            ''', which cannot be mixed. Give each version its own period.'
        )
end;
