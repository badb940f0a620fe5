-- How many of the encoded rows have each code of each feature, or lie above each number of its cuts. `cuts` names a
-- fql_private.stability_cuts.
-- Grain: one row per feature and code, or number of cuts below the value.

create or replace macro fql_private.value_counts(encoded, cuts) as table
    with fql_boundaries as (
        select
            c.position,
            list(case
                when list_contains(fql_private.floats(encoded), c.position) then coalesce(c.float_boundary, c.boundary)
                else c.boundary
            end) as boundaries
        from query_table(cuts) as c
        group by c.position
    )

    select
        v.position,
        v.code,
        case
            when v.code is null then coalesce(len(list_filter(b.boundaries, lambda boundary: boundary < v.value)), 0)
        end as n_below,
        count(*) as n_rows
    from fql_private.feature_values(encoded) as v
    left join fql_boundaries as b on v.position = b.position
    group by all;
