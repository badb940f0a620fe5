-- A row's sums of trees as one feature at a time runs over its values. A stretch is the values from the index `low` to
-- the index `high`, over which the sums are constant. `encoded` names the rows, with a row_id, `own_sums` their sums with
-- that id as row_key, and `tried` a result of fql_private.flip_values.
-- Grain: one row per input row, stretch, member and output. The row_key tells the stretches apart.

create or replace macro fql_private.stretch_sums(model, encoded, own_sums, tried) as table
    -- Changing any other feature leaves the rest of the row as it is.
    with fql_lone_candidates as materialized (
        select c.*
        from query_table(tried) as c
        inner join fql.features as f on f.model = model and c.position = f.position
        where not f.is_input
    )

    select
        c.row_id * 4294967296 + c.low as row_key,
        null::integer as fql_spelling,
        own.fql_output,
        own.fql_score + c.change as fql_score,
        c.row_id,
        c.low,
        c.high
    from fql_private.flip_changes(model, encoded, 'fql_lone_candidates') as c
    inner join query_table(own_sums) as own on c.row_id = own.row_key and c.sum_position = own.fql_output
    union all
    select
        v.row_id * 4294967296 + v.value_index as row_key,
        null as fql_spelling,
        v.fql_output,
        v.fql_score,
        v.row_id,
        v.value_index as low,
        v.value_index as high
    from query(fql_private.call(model, 'varied', [encoded, tried])) as v;
