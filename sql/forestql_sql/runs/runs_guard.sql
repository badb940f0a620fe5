-- Raises an error if one or two runs cannot be read, and otherwise raises `other_error` unless it is NULL. With one
-- run, pass its name twice. `if_positional` is raised only if a run is keyed by position. Python marks such a DataFrame
-- by the name under which it registers it.

create or replace macro fql_private.runs_guard(
    first_run, second_run, max_models, other_error, if_positional := null
) as table
    with fql_origins as (
        select * from fql_private.origins([first_run, second_run])
    ),

    fql_shapes as (
        select
            c.run,
            count(*) filter (
                where c.name in ('row_key', 'output', 'feature', 'value', 'value_text', 'contribution')
            ) = 6 as is_long
        from (
            select
                *,
                first_run as run
            from fql_private.column_types(first_run)
            union
            select
                *,
                second_run as run
            from fql_private.column_types(second_run)
        ) as c
        group by c.run
    )

    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins', max_models),
        (
            select
                min(
                    '''' || s.run || ''' is not a long result of explain, with the columns row_key, output, feature, '
                    || 'value, value_text and contribution.'
                )
            from fql_shapes as s
            where not s.is_long
        ),
        case
            when
                '(position)' in (select o.key from fql_origins as o)
                or ends_with(first_run, ' by position') or ends_with(second_run, ' by position')
                then if_positional
        end,
        other_error
    ));
