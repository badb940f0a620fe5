-- The options that fql.flips gives, among all the flips that it found: each feature's own, and the cheapest with two and
-- with three changes if it costs less than any with fewer. `flipped` names a relation with row_id, the rising
-- value_indexes of the changes, their total_cost, and `move`, which is how far the score moves. A single change also has
-- the feature's position and `origin`, and the `new_value`. As floats, numbers that differ only by rounding are equal.
-- Grain: one row per input row and option.

create or replace macro fql_private.flip_options(flipped) as table
    with fql_best as (
        select f.*
        from query_table(flipped) as f
        qualify
            row_number() over (
                partition by f.row_id, len(f.value_indexes), f.position
                order by
                    coalesce(abs(f.new_value - f.origin), f.total_cost::float) asc,
                    f.new_value > f.origin asc nulls last,
                    sign(f.new_value - f.origin) * f.new_value asc nulls last,
                    f.move::float asc,
                    f.value_indexes asc
            ) = 1
    ),

    fql_worthwhile as (
        select b.*
        from fql_best as b
        qualify coalesce(
            b.total_cost <= (1 - 1e-6) * min(b.total_cost) over (
                partition by b.row_id order by len(b.value_indexes) asc range between unbounded preceding and 1 preceding
            ),
            true
        )
    )

    select
        w.*,
        row_number() over (partition by w.row_id order by w.total_cost::float asc, w.value_indexes asc)::integer as option,
        w.total_cost::float = min(w.total_cost::float) over (partition by w.row_id) as costs_least
    from fql_worthwhile as w;
