-- The smallest change to one feature that changes the decision. The result is exact, because it comes from the model's
-- own boundaries. It describes the model, not the real world. A number changes to the nearest value that flips the
-- decision, or to the lower of two equally near values. A label or a missing value has no nearest value, so it changes
-- to the value that flips the decision while moving the score least. A derived feature changes only with its inputs, for
-- which round numbers are tried too.
-- Grain: one row per input row and feature that can change the decision.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of the column that identifies each row.
--   cutoff: If given, the decision is whether the prediction is above this value. By default, it is the model's own
--       decision: by its cutoff in fql.outputs, or else the most probable class.
--   output: The class or target that the decision is about. It is required with a cutoff if the model has several
--       outputs.
--   features: A list of the features that may change. By default, all of them may.
--   allowed: The values that particular features may take, such as {'hour': range(5, 24), 'origin': ['JFK', 'LGA']}.
--       Any other feature may take any label that the model knows, or any number that its column's type can hold. A
--       date changes by whole days, and a timestamp by whole seconds.
--   integers: A list of features that must stay whole numbers although their columns do not have an integer type. A
--       timestamp listed here changes by whole days.
-- Columns:
--   row_key: The row's key, in its own type.
--   feature: The feature to change.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   new_value: The number to change the feature to. NULL for a categorical feature.
--   new_value_text: The label, date or timestamp to change the feature to. NULL for any other number.
--   new_prediction: The output's prediction after the change.
--   value_text: The feature's current label, date or timestamp. NULL if it is missing or is any other number.
--   prediction: The output's prediction before the change.
--   output: The class or target. If there are several classes and none is named, it is the new class.
--   decision: The class before the change. In regression, it is either above or not above.
--   new_decision: The class after the change.

create or replace macro fql.flips(
    model, rows, key, cutoff := null, output := null, features := null, allowed := null, integers := null
) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_errors as materialized (
        select * from fql_private.guard(fql_private.flip_error(model, output, cutoff, features, allowed, integers))
    ),

    fql_encoded as materialized (
        select
            *,
            row_number() over () as row_id
        from fql_private.encoded(model, 'fql_rows', 'fql_no_rows', key, null, null)
        where not exists (select 1 from fql_errors)
    ),

    fql_candidates as materialized (
        select * from fql_private.flip_values(
            model, 'fql_no_rows', fql_private.floats('fql_encoded'), features, allowed, integers
        )
    ),

    fql_rule as materialized (
        select * from fql_private.decision_rule(model, output, cutoff)
    ),

    fql_own_sums as materialized (
        select * from fql_private.own_sums(model, 'fql_encoded')
    ),

    fql_own as materialized (
        select
            s.row_key as case_id,
            o.output,
            case when m.link = 'composite' then s.fql_prediction else s.fql_score end as score,
            s.fql_prediction as prediction
        from query(fql_private.call(model, 'linked', ['fql_own_sums'])) as s
        inner join fql.outputs as o on o.model = model and s.fql_output = o.position
        inner join fql.models as m on m.model = model
    ),

    fql_stretch_sums as materialized (
        select * from fql_private.stretch_sums(model, 'fql_encoded', 'fql_own_sums', 'fql_candidates')
    ),

    fql_stretches as (
        select * from query(fql_private.call(model, 'cases', ['fql_stretch_sums']))
    ),

    fql_flipped as (
        select
            s.row_id,
            unnest([s.low, s.high]) as value_index,
            d.output,
            d.score,
            d.prediction,
            own.decision,
            d.decision as new_decision
        from fql_private.decisions('fql_stretches', 'fql_rule') as d
        inner join fql_private.decisions('fql_own', 'fql_rule') as own on d.case_id >> 32 = own.case_id
        inner join fql_stretch_sums as s on d.case_id = s.row_key and s.fql_output = 0
        where d.decision <> own.decision
    ),

    fql_current as (
        select
            e.row_id,
            e.row_key,
            f.position,
            f.feature,
            e.fql_values[f.position + 1] as value,
            e.fql_texts[f.position + 1] as value_text
        from fql_encoded as e
        inner join fql.features as f on f.model = model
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
    -- Left joins keep their order. The optimiser would pair every row with every candidate first.
    left join fql_candidates as t on f.value_index = t.value_index
    left join fql_current as c on f.row_id = c.row_id and t.position = c.position
    left join fql_own as own on f.row_id = own.case_id and f.output = own.output
    qualify
        row_number() over (
            partition by c.row_id, c.position
            order by
                -- As floats, moves that differ only by rounding are equal.
                coalesce(abs(t.value - c.value), abs(f.score - own.score)::float) asc,
                t.value > c.value asc nulls last,
                sign(t.value - c.value) * t.value asc nulls last,
                t.value_index asc
        ) = 1
    union all by name
    select * from fql_errors;
