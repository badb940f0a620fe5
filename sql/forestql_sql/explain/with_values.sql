-- Contributions beside the rows' values, with 0 where a feature has none. `encoded` names the rows, and `moves` a relation
-- with their carried columns, fql_term and fql_contribution. A term is an output's position times `width`, which is one
-- more than the number of features, plus a feature's position. It is a union and not a join, so that a filter on a
-- carried column reaches both sides.
-- Grain: one row per input row, output and feature, and one more, at the position after the last, for the baseline.

create or replace macro fql_private.with_values(encoded, moves, width, n_outputs) as table
    with fql_cells as (
        select
            * exclude (fql_codes, fql_numbers, fql_values, fql_texts, fql_is_float),
            unnest(range(width)::integer[]) as fql_position,
            unnest(fql_values) as fql_value,
            unnest(fql_texts) as fql_text,
            unnest(fql_codes) as fql_code
        from query_table(encoded)
    ),

    fql_parts as (
        select
            * exclude (fql_term),
            fql_term // width as fql_output,
            fql_term % width as fql_position
        from query_table(moves)
        union all by name
        select
            *,
            unnest(range(n_outputs)::integer[]) as fql_output,
            0::double as fql_contribution
        from fql_cells
    )

    select
        * exclude (fql_value, fql_text, fql_code, fql_contribution),
        any_value(fql_value) as fql_value,
        any_value(fql_text) as fql_text,
        any_value(fql_code) as fql_code,
        sum(fql_contribution) as fql_contribution
    from fql_parts
    group by all;
