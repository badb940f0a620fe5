-- The metrics that a name or a list of names stands for, in each kind of task. With no names, all but the calibration
-- curve. A name that does not suit the task has an error_message instead of a metric.
-- Grain: one row per task and name.

create or replace macro fql_private.chosen_metrics(names) as table
    with fql_suited as (
        select
            t.task,
            m.* exclude (task)
        from (values ('regression'), ('binary'), ('multiclass')) as t (task)
        inner join fql_private.metrics as m
            on m.task in ('any', case when t.task = 'regression' then 'regression' else 'classifiers' end)
    ),

    fql_asked as (
        select
            s.task,
            list(s.metric order by s.position asc) as choices,
            unnest(coalesce(
                nullif(fql_private.name_list(names), []),
                list(s.metric order by s.position asc) filter (where s.metric <> 'calibration_curve')
            )) as name
        from fql_suited as s
        group by s.task
    )

    select
        a.task,
        a.name,
        s.* exclude (task, other_names),
        case
            when s.metric is null
                then concat(
                    'There is no metric ''', a.name, ''' for a ',
                    case when a.task = 'regression' then 'regression model' else a.task || ' classifier' end,
                    '. The metrics are: ''', list_aggregate(a.choices, 'string_agg', ''', '''), '''.'
                )
        end as error_message
    from fql_asked as a
    left join fql_suited as s
        on
            a.task = s.task and list_contains(list_append(s.other_names, s.metric), fql_private.same_name(a.name))
            and (a.task = 'multiclass' or not ends_with(fql_private.same_name(a.name), '_macro'));
