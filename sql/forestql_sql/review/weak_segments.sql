-- The segments in which the model is clearly worse than elsewhere. They are rules from the upper nodes of its trees, as in
-- fql.rules, chosen on one half of the rows and confirmed on the other. If the loss is the same everywhere, there is at
-- most a 1% chance of getting any. Rows whose outcome is NULL are left out.
-- Grain: one row per confirmed rule.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the target and the model's features as columns.
--   target: The name of the column with the true outcome.
--   depth: How many levels of each tree to take rules from, from 1 to 10.
--   top: The maximum number of rules to return, from 1 to 2,000.
--   min_support: The minimum share of the rows that a rule must select.
--   output: The class or target, if the model has several.
-- Columns:
--   rank: The rule's rank, where 1 has the largest excess loss.
--   output: The class or target.
--   rule: The rule in words.
--   clause: A WHERE clause for the input table that selects exactly the rule's rows.
--   tree: The number of the tree that the rule comes from.
--   node: The number of the rule's node in that tree.
--   n_rows: The number of rows that the rule selects, in both halves.
--   support: The share of the rows that the rule selects.
--   loss: The mean squared error in those rows. For a class, this is the Brier score.
--   overall_loss: The mean squared error in all rows.
--   excess_loss: `loss - overall_loss`
--   loss_ratio: `loss / overall_loss`
--   mean_prediction: The mean prediction in the rule's rows.
--   target_mean: The share of them that are in the class, or their mean target.
--   p_value: The chance of so high a loss in the confirming half if the rule's rows were no worse than the others, times
--       the number of rules that were tested. It is at most 0.01.

create or replace macro fql.weak_segments(
    model, rows, target, depth := 3, top := 10, min_support := 0.01, output := null
) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_errors as materialized (
        select * from fql_private.guard(fql_private.weak_segments_error(model, output))
    ),

    fql_encoded as materialized (
        select * rename (row_key as row_id)
        from
            fql_private.encoded(model, 'fql_rows', 'fql_no_rows', null, target::varchar, coalesce(
                fql_private.performance_error(fql_private.name_list(target), null, null),
                fql_private.rules_error(target::varchar, depth, top, min_support, 1)
            ))
        where not exists (select 1 from fql_errors)
    ),

    fql_outcomes as materialized (
        select * from fql_private.outcomes(model, 'fql_encoded', target::varchar, output)
    ),

    fql_known as materialized (
        select
            e.row_id,
            columns(lambda name: starts_with(name, 'fql_')),
            o.outcome
        from fql_encoded as e
        inner join fql_outcomes as o on e.row_id = o.row_id
        where o.outcome is not null
    ),

    fql_drawn as materialized (
        select
            k.* rename (row_id as row_key),
            l.lot
        from fql_known as k
        inner join fql_private.lots('fql_known') as l on k.row_id = l.row_id
    ),

    fql_to_score as (
        select * exclude (outcome, lot) from fql_drawn
    ),

    fql_scored as materialized (
        select
            d.*,
            s.prediction,
            (s.prediction - d.outcome) ** 2 as loss,
            d.lot % 2 = 1 as is_confirming
        from query(fql_private.call(model, 'scores', ['fql_to_score'])) as s
        inner join fql_drawn as d on s.row_key = d.row_key
        where s.output = coalesce(output::varchar, s.output)
    ),

    fql_leaf_totals as (
        select
            l.fql_tree as tree,
            l.fql_leaf as node,
            l.is_confirming,
            count(*) as n_rows,
            sum(l.loss) as loss,
            sum(l.loss * l.loss) as squared_loss,
            sum(l.prediction) as prediction,
            sum(l.outcome) as outcome
        from query(fql_private.call(model, 'leaves', ['fql_scored'])) as l
        group by l.fql_tree, l.fql_leaf, l.is_confirming
    ),

    fql_node_totals as materialized (
        select * from fql_private.node_totals(model, 'fql_leaf_totals')
    ),

    fql_sample as materialized (
        select
            s.*,
            (row_number() over () - 1)::integer as row_id
        from (
            select * from fql_drawn as d
            order by d.lot asc
            limit 4096
        ) as s
    )

    select * from
        fql_private.confirmed_rules(
            model, 'fql_no_rows', 'fql_sample', 'fql_node_totals', output, depth, top, min_support
        )
    union all by name
    select * from fql_errors
    union all by name
    select * from fql_private.guard((
        select
            coalesce(
                min(o.error_message),
                case when count(o.outcome) = 0 then 'No row has a known outcome, so there is nothing to measure.' end
            )
        from fql_outcomes as o
    ));
