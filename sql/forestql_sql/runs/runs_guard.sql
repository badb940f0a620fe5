-- Raises an error if the origins of one or two runs do not go together, and otherwise raises `other_error` unless it is
-- NULL. `means_name` names their fql_private.run_means. `origins_name` names their fql_private.origins.
-- `if_positional` is raised only if a run is keyed by position. Python marks such a DataFrame by the name under which
-- it registers it. A copy of a stored run is recognised by its origin and its last position.

create or replace macro fql_private.runs_guard(means_name, origins_name, other_error, if_positional := null) as table
    with fql_positional as (
        select o.run
        from query_table(origins_name) as o
        where o.stored_key = '(position)' or ends_with(o.run, ' by position')
        union all
        select o.run
        from query_table(origins_name) as o
        inner join fql.runs as r on o.origin['model_id'] = r.model_id and o.origin['method'] = r.method
        where
            o.stored_key is null and r.key = '(position)'
            and r.n_rows - 1 = (select max(m.max_key) from query_table(means_name) as m)
    )

    select * from fql_private.guard(coalesce(
        fql_private.origins_error(origins_name),
        case when exists (select 1 from fql_positional) then if_positional end,
        other_error
    ));
