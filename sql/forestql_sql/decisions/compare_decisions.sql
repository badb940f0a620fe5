-- The rows that two models decide differently. The models may be on different scales.
-- Grain: one row for each such row.
-- Parameters:
--   before: The first model's name.
--   after: The second model's name.
--   rows: The name of a table or view with both models' features as columns.
--   key: The name of its column that tells rows apart.
--   cutoff: The decision is whether the prediction is above this. By default, it is the most probable class.
--   output: The class or target that the decision is about. A cutoff needs it if the models have several.
-- Columns:
--   row_key: The row's key, in its own type.
--   decision_before: The first model's class; for a number, above or not above.
--   decision_after: The second model's.
--   prediction_before: The first model's prediction for the output; with several and none named, for its own class.
--   prediction_after: The second model's.

create or replace macro fql.compare_decisions(before, after, rows, key, cutoff := null, output := null) as table
    with fql_rows as materialized (
        -- Read once, so that both models score the same rows.
        select * from query_table(rows)
    ),

    fql_scores_before as materialized (
        select * from fql.predict(before, 'fql_rows', key)
    ),

    fql_scores_after as materialized (
        select * from fql.predict(after, 'fql_rows', key)
    )

    select * from fql_private.changed_decisions(
        before, after, 'fql_scores_before', 'fql_scores_after', output, cutoff
    );
