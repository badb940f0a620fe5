-- Encoded rows with the changes of each start made. `starts` names a relation with row_id, start_id and `changes`, as in
-- fql_private.flip_starts. Derived features are left as they were.
-- Grain: one row per start, with its start_id as the row_id.

create or replace macro fql_private.started_rows(encoded, starts) as table
    with fql_spread as (
        select
            s.start_id,
            e.*,
            list_transform(range(len(e.fql_codes)), lambda position: (
                list_filter(s.changes, lambda change: change['position'] = position)[1]  -- noqa: LT01
            )) as by_feature
        from query_table(starts) as s
        inner join query_table(encoded) as e on s.row_id = e.row_id
    )

    select
        r.start_id as row_id,
        r.fql_is_float,
        list_transform(r.by_feature, lambda c, i: case when c is null then r.fql_codes[i] else c.code end) as fql_codes,
        list_transform(r.by_feature, lambda c, i: case when c is null then r.fql_numbers[i] when c.code is null then c.value end)
            as fql_numbers,
        list_transform(r.by_feature, lambda c, i: case when c is null then r.fql_values[i] else c.value end) as fql_values,
        list_transform(r.by_feature, lambda c, i: case when c is null then r.fql_texts[i] else c.text end) as fql_texts
    from fql_spread as r;
