-- Raises an error if the origins of one or two runs do not go together, and otherwise raises `other_error` unless it is
-- NULL. `means_name` names their fql_private.run_means. With one run, pass its name twice.
-- `if_positional` is raised only if a run is keyed by position. Python marks such a DataFrame by the name under which
-- it registers it. A copy of a stored run is recognised by its origin and its last position.

create or replace macro fql_private.runs_guard(
    means_name, first_run, second_run, other_error, if_positional := null
) as table
    with fql_origins as materialized (
        select * from fql_private.origins(means_name, first_run, second_run)
    ),

    fql_positional as (
        select o.run
        from fql_origins as o
        where o.stored_key = '(position)' or ends_with(o.run, ' by position')
        union all
        select o.run
        from fql_origins as o
        inner join fql.runs as r on o.origin['model_id'] = r.model_id and o.origin['method'] = r.method
        where
            o.stored_key is null and r.key = '(position)'
            and r.n_rows - 1 = (select max(m.max_key) from query_table(means_name) as m)
    )

    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins'),
        case when exists (select 1 from fql_positional) then if_positional end,
        other_error
    ));
