-- The error message if some runs cannot be read together, and otherwise NULL. `origins_name` names a relation with the
-- is_after, part, run and origin of fql_private.origins. Models may differ between runs and periods, but not within one.

create or replace macro fql_private.origins_error(origins_name) as (
    select
        coalesce(
            min(fql_private.mix_error(a.run, a.origin, b.run, b.origin, a.part <> b.part))
            filter (where a.is_after <= b.is_after),
            min(concat(
                'Only some rows of ''', a.run, ''' say what produced them. Give them all their model, model_id, ',
                'method and scale.'
            )) filter (where a.part = b.part and a.origin is distinct from b.origin)
        )
    from query_table(origins_name) as a
    cross join query_table(origins_name) as b
);
