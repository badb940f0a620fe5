-- Whether a prediction only rises, or only falls, as a numeric feature grows and the rest of the row stays as it is. A
-- direction is given only if the trees prove it for every possible row in which the feature is not missing. That it goes
-- both ways is said only with pairs of rows that show it.
-- Grain: one row per numeric feature and output.
-- Parameters:
--   model: The model's name.
--   features: A list of the numeric features to examine. By default, all of them.
--   rows: The name of a table or view with the model's features as columns. Each of its rows is tried in every interval
--       between the feature's boundaries. It suits a few thousand rows.
-- Columns:
--   feature: The name of the feature.
--   output: The class or target.
--   verdict: One of increasing (the prediction never falls), decreasing (it never rises), neither (it does both), unused
--       (no number gives another prediction than any other) and unknown (no proof and no counterexample was found).
--   trend: up or down. It is the proved direction, or else the one in which the given rows' predictions move further.
--   n_rows: The number of rows given. NULL without rows, as are the next two columns.
--   share_reversed: The share of the rows whose prediction moves against the trend somewhere along the feature.
--   largest_reversal: The furthest that one row's prediction moves against the trend between two values of the feature.
--   rise: If the verdict is neither, how far the prediction rises in one example. It is the largest rise in the given
--       rows, or else in made-up ones.
--   rise_from: The feature's value before that rise.
--   rise_to: The feature's higher value after that rise.
--   fall: How far the prediction falls in another example, as a positive number.
--   fall_from: The feature's value before that fall.
--   fall_to: The feature's higher value after that fall.
--   rise_before: The whole row before the rise, as a JSON object with the model's columns.
--   rise_after: The whole row after the rise.
--   fall_before: The whole row before the fall.
--   fall_after: The whole row after the fall.

create or replace macro fql.monotonicity(model, features := null, rows := null) as table
    with fql_nothing as (
        select
            null::bigint as row_key,
            null::boolean[] as fql_is_float
        where false
    ),

    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    fql_rows as (
        select * from query_table(coalesce(rows, 'fql_nothing'))
    ),

    fql_no_rows as (
        select * from query_table(coalesce(rows, 'fql_nothing')) limit 0  -- noqa: AM09
    ),

    fql_errors as materialized (
        select * from fql_private.guard(fql_private.monotonicity_error(model, features))
    ),

    fql_given as materialized (
        select * rename (row_key as row_id)
        from
            query(case
                when rows is null then 'from fql_nothing'
                else fql_private.call(model, 'encode', ['fql_rows', 'fql_no_rows', null])
            end)
        where not exists (select 1 from fql_errors)
    ),

    fql_steps as materialized (
        select * from fql_private.leaf_steps(model, features)
    ),

    fql_proofs as materialized (
        select * from fql_private.proofs(model, features, 'fql_steps')
    ),

    fql_all_values as materialized (
        select * from fql_private.flip_values(
            model, 'fql_no_rows', fql_private.floats('fql_given'), null, null, null, every_interval := true
        )
    ),

    fql_open_values as materialized (
        select * from fql_all_values as v
        where v.position in (
            select p.position from fql_proofs as p
            where p.verdict is null
        )
    ),

    fql_encoded as materialized (
        select * from fql_given
        union all by name
        select
            p.row_id,
            list(p.code order by p.position asc) as fql_codes,
            list(case when p.code is null then p.value end order by p.position asc) as fql_numbers,
            list(p.value order by p.position asc) as fql_values,
            list(p.value_text order by p.position asc) as fql_texts,
            (select any_value(g.fql_is_float) from fql_given as g) as fql_is_float
        from fql_private.probe_rows(model, 'fql_steps', 'fql_proofs', 'fql_all_values') as p
        group by p.row_id
    ),

    fql_swings as (
        select * from fql_private.swings(model, 'fql_encoded', 'fql_open_values')
    ),

    fql_row_values as (
        select
            e.row_id,
            unnest(range(len(e.fql_values))) as position,
            unnest(e.fql_values) as value,
            unnest(e.fql_texts) as value_text
        from fql_encoded as e
    )

    select * from
        fql_private.verdicts(
            model, 'fql_proofs', 'fql_swings', 'fql_row_values',
            (select case when rows is not null then count(*) end from fql_given)
        )
    union all by name
    select * from fql_errors;
