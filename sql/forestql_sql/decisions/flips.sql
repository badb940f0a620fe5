-- What is the smallest change to one feature that changes the decision? It is exact, from the model's own
-- boundaries, and describes the model, not the world. A number gets the nearest value that does it, the lower of two
-- as near. A category or a gap has no nearest, and gets the value that does it while moving the score least.
-- Grain: one row for each row and feature that can change the decision.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of its column that tells rows apart.
--   cutoff: The decision is whether the prediction is above this. By default, it is the most probable class.
--   output: The class or target that the decision is about. A cutoff needs it if the model has several.
--   features: The features that may change, as a list. By default, all.
--   allowed: The values that some features may take, such as {'hour': range(5, 24), 'origin': ['JFK', 'LGA']}.
--       Any other may take each label that the model knows, or each number that its column's type can hold.
--       A date changes by whole days, and a timestamp by whole seconds.
--   integers: Features that get whole numbers although their columns are not of an integer type, as a list.
--       A timestamp that is named here gets whole days.
-- Columns:
--   row_key: The row's key, in its own type.
--   feature: The column to change.
--   value: The row's number. NULL for a gap or a category.
--   new_value: The number to change it to. NULL for a category.
--   new_value_text: The label, date or timestamp to change it to. NULL for any other number.
--   new_prediction: The output's prediction after the change.
--   value_text: The row's label, date or timestamp. NULL for a missing value or any other number.
--   prediction: The output's prediction before the change.
--   output: The class or target; with several classes and none named, the new class.
--   decision: The class before the change; for a number, above or not above.
--   new_decision: The class after it.

create or replace macro fql.flips(
    model, rows, key, cutoff := null, output := null, features := null, allowed := null, integers := null
) as table
    with fql_rows as not materialized (
        -- Named here, so that it may be a view over fql.predict: DuckDB refuses a macro within itself.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', key)
    ),

    fql_tried as materialized (
        select * from fql_private.flip_values(
            model, 'fql_rows', fql_private.floats('fql_cells'), features, allowed, integers
        )
    ),

    fql_rule as materialized (
        select * from fql_private.decision_rule(model, output, cutoff)
    ),

    fql_own as materialized (
        select * rename (first_cell as case_id) from fql_private.predictions(model, 'fql_cells')
    ),

    fql_stretches as materialized (
        select
            c.*,
            own.score + c.change as score,
            (c.first_cell::bigint << 32) + c.low as case_id
        from fql_private.flip_changes(model, 'fql_cells', 'fql_tried') as c
        inner join fql_own as own on c.first_cell = own.case_id and c.output = own.output
    ),

    fql_flipped as (
        select
            s.first_cell,
            unnest([s.low, s.high]) as place,
            d.output,
            d.score,
            d.prediction,
            own.decision,
            d.decision as new_decision
        from fql_private.decisions('fql_stretches', 'fql_rule') as d
        inner join fql_private.decisions('fql_own', 'fql_rule') as own on d.case_id >> 32 = own.case_id
        inner join fql_stretches as s on d.case_id = s.case_id and d.output = s.output
        where d.decision <> own.decision
    )

    select
        c.row_key,
        c.feature,
        c.value,
        t.value as new_value,
        t.value_text as new_value_text,
        f.prediction as new_prediction,
        c.value_text,
        own.prediction,
        f.output,
        f.decision,
        f.new_decision
    from fql_flipped as f
    inner join fql_tried as t on f.place = t.place
    inner join fql_cells as c on f.first_cell + t.position = c.cell_id
    inner join fql_own as own on f.first_cell = own.case_id and f.output = own.output
    qualify
        row_number() over (
            partition by c.cell_id
            order by
                -- As floats, moves that differ only by rounding are equal.
                coalesce(abs(t.value - c.value), abs(f.score - own.score)::float) asc,
                t.value > c.value asc nulls last,
                sign(t.value - c.value) * t.value asc nulls last,
                t.place asc
        ) = 1
    union all by name
    select * from
        fql_private.guard(
            fql_private.flip_error(model, output, cutoff, features, allowed, integers)
        )
    union all by name
    select * from fql_private.cells_guard(model, key, 'fql_cells');
