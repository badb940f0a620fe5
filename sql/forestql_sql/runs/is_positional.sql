-- Whether one of some runs is keyed by position. `means_name` names their fql_private.run_means, and `origins_name` their
-- fql_private.origins. Python marks such a DataFrame by the name under which it registers it. A copy of a stored run is
-- recognised by its origin and its last position.

create or replace macro fql_private.is_positional(means_name, origins_name) as exists (
    select 1
    from query_table(origins_name) as o
    where o.stored_key = '(position)' or ends_with(o.run, ' by position')
    union all
    select 1
    from query_table(origins_name) as o
    inner join fql.runs as r on o.origin['model_id'] = r.model_id and o.origin['method'] = r.method
    where
        o.stored_key is null and r.key = '(position)'
        and r.n_rows - 1 = (select max(m.max_key) from query_table(means_name) as m)
);
