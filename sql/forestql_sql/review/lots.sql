-- A random number for each row, which depends on its values and not on the order of the rows. Identical rows each draw
-- their own. `known` names a relation with row_id, fql_numbers, fql_codes and outcome.
-- Grain: that of the rows.

create or replace macro fql_private.lots(known) as table
    select
        f.row_id,
        hash(hash(f.fingerprint, row_number() over (partition by f.fingerprint))) as lot
    from (
        select
            k.row_id,
            hash(k.fql_numbers::double[], k.fql_codes::integer[], k.outcome::double) as fingerprint
        from query_table(known) as k
    ) as f;
