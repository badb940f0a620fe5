-- The sums of trees of encoded rows, with their row_id as the key.
-- Grain: one row per input row, member and output.

create or replace macro fql_private.own_sums(model, encoded) as table
    select
        s.row_id as row_key,
        null::integer as fql_spelling,
        s.fql_output,
        s.fql_score
    from query(fql_private.call(model, 'sums', [encoded])) as s;
