-- Two columns of the user's table, found by name. A column that does not exist is NULL, so that a guard can report it.
-- Grain: one row per input row, with its position from 0.

create or replace macro fql_private.segments(rows, key_name, segment_name) as table
    select
        row_number() over () - 1 as row_id,
        found.keys[1] as row_key,
        found.segments[1] as segment
    from (
        select
            row(unpack(columns(
                lambda name: fql_private.same_name(name) in (fql_private.same_name(key_name), 'fql_none')
            ))) as keys,
            row(unpack(columns(
                lambda name: fql_private.same_name(name) in (fql_private.same_name(segment_name), 'fql_none')
            ))) as segments
        from (
            select
                *,
                null as fql_none
            from query_table(rows)
        ) as padded
    ) as found;
