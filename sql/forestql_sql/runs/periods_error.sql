-- The error message if some periods cannot be compared, and otherwise NULL. `changes_name` names their
-- fql_private.period_changes, and `periods_name` their fql_private.periods. With one run, `second_name` is NULL.

create or replace macro fql_private.periods_error(changes_name, periods_name, first_name, second_name) as coalesce(
    (
        select
            case
                when count(*) filter (where not p.is_after) = 0
                    then concat('There are no explained rows in ', first_name, '.')
                when second_name is not null and count(*) filter (where p.is_after) = 0
                    then concat('There are no explained rows in ', second_name, '.')
                when second_name is null and count(p.period) = 0
                    then concat(first_name, ' has no periods. Give a second run, or explain the rows with period=.')
            end
        from query_table(periods_name) as p
    ),
    (
        select
            min(case
                when c.fql_is_one_sided and (c.feature = '(baseline)' or not c.spans_retrain)
                    then concat(
                        'Only one of ', c.names, ' has rows for ''', c.feature, ''' and output ''', c.output, '''.'
                    )
                when
                    c.feature = '(baseline)' and not c.spans_retrain
                    and abs(c.mean_after - c.mean_before) > 1e-10 * greatest(abs(c.mean_after), 1)
                    then concat(
                        c.names, ' have different baselines, so they are not of the same model, scale and background.'
                    )
            end)
        from (
            select
                *,
                coalesce('period ' || period_before, first_name) || ' and '
                || coalesce('period ' || period, second_name) as names
            from query_table(changes_name)
        ) as c
    )
);
