-- The segments that the model sees, as short rules from the upper nodes of its trees. The strongest rules come first,
-- and near-duplicates are merged. The target is not used to choose the rules, so their lift on new rows is a fair test.
-- Grain: one row per rule.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   target: The name of the column with the true outcome. Without it, target_mean and lift are NULL.
--   depth: How many levels of each tree to take rules from, from 1 to 10.
--   top: The maximum number of rules to return, from 1 to 2,000.
--   min_support: The minimum share of the rows that a rule must select.
--   overlap: Two rules are merged if at least this share of the rows that either selects are selected by both.
--   output: The class or target, if the model has several.
-- Columns:
--   rank: The rule's rank, where 1 is the strongest. Strength is the squared effect times the node's share of the
--       training weight.
--   output: The class or target.
--   rule: The rule in words.
--   clause: A WHERE clause for the input table that selects exactly the rows that reach the node.
--   tree: The number of the tree that the rule comes from.
--   node: The number of the rule's node in that tree.
--   n_nodes: The number of nodes whose rules were merged into this one, including its own.
--   effect: The effect according to the tree: the node's value minus the root's value, on the scale of the score.
--   n_rows: The number of input rows that the rule selects.
--   support: The share of the input rows that the rule selects.
--   target_mean: The share of the selected rows that are in the class, or their mean target. Rows with a missing target
--       are left out.
--   lift: The target_mean of the selected rows divided by that of all rows.

create or replace macro fql.rules(
    model, rows, target := null, depth := 3, top := 20, min_support := 0.01, overlap := 0.7, output := null
) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_errors as materialized (
        select * from fql_private.guard(fql_private.output_error(model, output))
    ),

    fql_encoded as materialized (
        select * rename (row_key as row_id)
        from
            fql_private.encoded(
                model, 'fql_rows', 'fql_no_rows', null, target::varchar,
                fql_private.rules_error(target::varchar, depth, top, min_support, overlap)
            )
        where not exists (select 1 from fql_errors)
    ),

    fql_feature_values as (
        select * from fql_private.feature_values('fql_encoded')
    ),

    fql_outcomes as materialized (
        select * from fql_private.outcomes(model, 'fql_encoded', target::varchar, output)
    ),

    fql_strongest as materialized (
        select * from fql_private.strongest_rules(
            model, 'fql_no_rows', 'fql_encoded', 'fql_feature_values', output, depth, top, min_support, overlap
        )
    ),

    fql_rule_totals as (
        select * from fql_private.rule_totals('fql_strongest', 'fql_encoded', 'fql_outcomes')
    )

    select * from
        fql_private.measured_rules(
            'fql_strongest', 'fql_rule_totals',
            (select count(*) from fql_outcomes), (select avg(every.outcome) from fql_outcomes as every), min_support
        )
    union all by name
    select * from fql_errors
    union all by name
    select * from fql_private.guard((select min(o.error_message) from fql_outcomes as o));
