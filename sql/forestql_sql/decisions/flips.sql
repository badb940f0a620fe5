-- The cheapest changes that change the decision. They describe the model, not the real world. Each feature that can flip
-- the decision alone is one option. Its number changes to the nearest round value that does so, or to the lower of two
-- equally near. A label or a missing value has no nearest value, so it changes to the value that flips the decision while
-- moving the score least. With max_changes, the cheapest options that change two and three features are added, each if
-- it costs less than all those with fewer changes. A derived feature changes only with its inputs.
-- A row that is not in the result has no flip. If the search for a row was cut short and found nothing, the result has
-- one row for it, with no feature, n_changes 0 and is_cheapest false.
-- Grain: one row per input row, option and changed feature.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of the column that identifies each row.
--   cutoff: If given, the decision is whether the prediction is above this value. By default, it is the model's own
--       decision: by its cutoff in fql.outputs, or else the most probable class.
--   output: The class or target that the decision is about. It is required with a cutoff if the model has several
--       outputs.
--   features: A list of the features that may change. By default, all of them may.
--   allowed: The values that particular features may take, as lists or as ranges with a min, a max or both, such as
--       {'origin': ['JFK', 'LGA'], 'hour': {'min': 5, 'max': 23}}. Any other feature may take any label that the model
--       knows, or any round number that its column's type can hold. A date changes by whole days, and a timestamp by
--       whole seconds.
--   integers: A list of features that must stay whole numbers although their columns do not have an integer type. A
--       timestamp listed here changes by whole days.
--   directions: The only way in which particular numeric features may move, such as {'income': 'up', 'debt': 'down'}.
--   max_changes: How many features one option may change, up to 3. More than 1 suits a few rows at a time.
--   costs: What the cost of changing particular features is multiplied by, such as {'income': 5}. By default, 1.
-- Columns:
--   row_key: The row's key, in its own type.
--   feature: The feature to change. NULL if the search was cut short and found nothing.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   new_value: The number to change the feature to. NULL for a categorical feature.
--   new_value_text: The label, date or timestamp to change the feature to. NULL for any other number.
--   new_prediction: The output's prediction after all of the option's changes.
--   value_text: The feature's current label, date or timestamp. NULL if it is missing or is any other number.
--   prediction: The output's prediction before the change.
--   output: The class or target. If there are several classes and none is named, it is the new class.
--   decision: The class before the change. In regression, it is either above or not above.
--   new_decision: The class after all of the option's changes.
--   option: The option's number within its row, from 1 for the cheapest. 0 if nothing was found.
--   n_changes: The number of features that the option changes.
--   cost: The cost of this change: its size as a share of the distance from the feature's lowest threshold to its
--       highest, or 1 for a label or a missing value, times the feature's entry in costs.
--   total_cost: The sum of the costs of the option's changes.
--   is_cheapest: Whether it is proved that no allowed changes to at most max_changes features flip the row for less.

create or replace macro fql.flips(
    model, rows, key, cutoff := null, output := null, features := null, allowed := null, integers := null,
    directions := null, max_changes := 1, costs := null
) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_allowed_values as materialized (
        select * from fql_private.allowed_values(model, allowed)
    ),

    fql_errors as materialized (
        select * from fql_private.guard(coalesce(
            fql_private.flip_error(model, output, cutoff, features, allowed, integers, directions, costs, max_changes),
            (select min(a.error_message) from fql_allowed_values as a)
        ))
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
            model, 'fql_no_rows', fql_private.floats('fql_encoded'), features, 'fql_allowed_values', integers
        )
    ),

    fql_rule as materialized (
        select * from fql_private.decision_rule(model, output, cutoff)
    ),

    fql_origins as materialized (
        select
            e.row_id,
            e.row_key,
            f.position,
            f.feature,
            e.fql_values[f.position + 1] as value,
            e.fql_texts[f.position + 1] as value_text,
            case
                when not fql_private.stands_for_missing(e.fql_values[f.position + 1], f.placeholder_low, f.placeholder_high)
                    then e.fql_values[f.position + 1]
            end as origin,
            t.direction,
            t.weight
        from fql_encoded as e
        inner join fql.features as f on f.model = model
        inner join fql_private.flip_terms(model, directions, costs) as t on f.position = t.position
    ),

    fql_all_starts as materialized (
        select * from fql_private.flip_starts('fql_origins', 'fql_candidates', max_changes)
    ),

    -- A row as it stands is a start too, for single changes, and keeps its id.
    fql_starts as materialized (
        select
            s.row_id,
            (select count(*) from fql_encoded) + row_number() over () as start_id,
            s.changes,
            s.cost
        from fql_all_starts as s
        where s.is_tried
        union all
        select
            e.row_id,
            e.row_id as start_id,
            [] as changes,
            0 as cost
        from fql_encoded as e
    ),

    fql_changed as (
        select * from fql_private.started_rows('fql_encoded', 'fql_starts')
    ),

    fql_started as materialized (
        select * from query(fql_private.call(model, 'rederived', ['fql_changed']))
    ),

    fql_own_sums as materialized (
        select * from fql_private.own_sums(model, 'fql_started')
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

    fql_own_decisions as materialized (
        select * from fql_private.decisions('fql_own', 'fql_rule')
    ),

    fql_stretch_sums as materialized (
        select * from fql_private.stretch_sums(model, 'fql_started', 'fql_own_sums', 'fql_candidates')
    ),

    fql_stretches as (
        select * from query(fql_private.call(model, 'cases', ['fql_stretch_sums']))
    ),

    fql_last_changes as (
        select
            started.row_id,
            started.changes,
            started.cost,
            unnest([s.low, s.high]) as value_index,
            d.output,
            d.score,
            d.prediction,
            own.decision,
            d.decision as new_decision
        from fql_private.decisions('fql_stretches', 'fql_rule') as d
        inner join fql_starts as started on d.case_id >> 32 = started.start_id
        inner join fql_own_decisions as own on started.row_id = own.case_id
        inner join fql_stretch_sums as s on d.case_id = s.row_key and s.fql_output = 0
        where d.decision <> own.decision
    ),

    fql_priced_flips as (
        select
            f.* exclude (changes, cost, value_index, score, prediction),
            list_sort(list_append(list_transform(f.changes, lambda change: change['value_index']), f.value_index), 'asc')
                as value_indexes,
            f.cost + fql_private.change_cost(c.origin, t.value, t.span, c.weight, c.direction) as total_cost,
            abs(f.score - own.score) as move,
            case when len(f.changes) = 0 then t.position end as position,
            case when len(f.changes) = 0 then c.origin end as origin,
            t.value as new_value,
            list_contains(list_transform(f.changes, lambda change: change['position']), t.position) as is_repeat,
            own.prediction,
            f.prediction as new_prediction
        from fql_last_changes as f
        -- Left joins keep their order. The optimiser would pair every row with every candidate first.
        left join fql_candidates as t on f.value_index = t.value_index
        left join fql_origins as c on f.row_id = c.row_id and t.position = c.position
        left join fql_own as own on f.row_id = own.case_id and f.output = own.output
    ),

    fql_flipped as (
        select * from fql_priced_flips as f
        where f.total_cost is not null and not f.is_repeat
    ),

    -- The least that a flip which was not tried could cost. Where values may have been missed, there is no such floor.
    fql_untried as materialized (
        select
            u.row_id,
            min(u.floor) as floor
        from (
            select
                s.row_id,
                s.floor
            from fql_all_starts as s
            where not s.is_tried
            union all
            select
                e.row_id,
                -1 as floor
            from fql_encoded as e
            where exists (select 1 from fql_candidates as t where t.is_searched)  -- noqa: LT14
        ) as u
        group by u.row_id
    ),

    fql_option_changes as materialized (
        select
            o.*,
            unnest(o.value_indexes) as value_index
        from fql_private.flip_options('fql_flipped') as o
    ),

    fql_undecided as (
        select
            e.row_key,
            d.prediction,
            d.output,
            d.decision,
            0 as option,
            0 as n_changes,
            false as is_cheapest
        from fql_untried as u
        inner join fql_encoded as e on u.row_id = e.row_id
        inner join fql_own_decisions as d on u.row_id = d.case_id
        where u.row_id not in (select o.row_id from fql_option_changes as o)
    )

    select
        c.row_key,
        c.feature,
        c.value,
        t.value as new_value,
        t.value_text as new_value_text,
        o.new_prediction,
        c.value_text,
        o.prediction,
        o.output,
        o.decision,
        o.new_decision,
        o.option,
        len(o.value_indexes)::integer as n_changes,
        fql_private.change_cost(c.origin, t.value, t.span, c.weight, c.direction) as cost,
        o.total_cost,
        o.costs_least and coalesce(u.floor >= (1 - 1e-6) * o.total_cost, true) as is_cheapest
    from fql_option_changes as o
    left join fql_candidates as t on o.value_index = t.value_index
    left join fql_origins as c on o.row_id = c.row_id and t.position = c.position
    left join fql_untried as u on o.row_id = u.row_id
    union all by name
    select * from fql_undecided
    union all by name
    select * from fql_errors;
