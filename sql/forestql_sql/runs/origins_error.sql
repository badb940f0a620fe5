-- The error message if some runs cannot be read together, and otherwise NULL. `origins_name` names a relation with the
-- is_after, run and origin of fql_private.origins. Two models are never allowed within one run.

create or replace macro fql_private.origins_error(origins_name, allows_two_models) as (
    select
        coalesce(
            min(fql_private.stale_error(a.run, a.origin, m.model_id)),
            min(fql_private.mix_error(a.run, a.origin, b.run, b.origin, allows_two_models and a.is_after <> b.is_after))
            filter (where a.is_after <= b.is_after),
            min(concat(
                'Only some rows of ''', a.run, ''' say what produced them. Give them all their model, model_id, ',
                'method and scale.'
            )) filter (where a.is_after = b.is_after and a.origin is distinct from b.origin)
        )
    from query_table(origins_name) as a
    cross join query_table(origins_name) as b
    left join fql.models as m on a.origin['model'] = m.model
);
