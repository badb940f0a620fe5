-- The rows on which two models make different decisions. The models may be on different scales, and
-- may have different names for their two classes, such as yes and no against 1 and 0.
-- Grain: one row per input row whose decision differs.
-- Parameters:
--   before: The first model's name.
--   after: The second model's name.
--   rows: The name of a table or view with both models' features as columns.
--   key: The name of the column that identifies each row.
--   cutoff: If given, the decision is whether the prediction is above this value. By default, it is the model's own
--       decision: by its cutoff in fql.outputs, or else the most probable class. A list of two gives each model its
--       own, and NULL in it stands for that default.
--   output: The class or target that the decision is about. It is required with a cutoff if the models have several
--       outputs. It too may be a list of two.
-- Columns:
--   row_key: The row's key, in its own type.
--   decision_before: The class that the first model chooses. In regression, it is either above or not above.
--   decision_after: The class that the second model chooses.
--   prediction_before: The first model's prediction for the output. If there are several classes and none is named, it
--       is the prediction for the class that the model chose.
--   prediction_after: The second model's prediction, defined in the same way.

create or replace macro fql.compare_decisions(before, after, rows, key, cutoff := null, output := null) as table
    with fql_rows as materialized (
        -- Read once, so that both models score the same rows, and only if the options are valid.
        select * from query_table(rows)
        where not exists (select 1 from fql_private.guard(fql_private.comparison_error(before, after, output, cutoff)))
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
