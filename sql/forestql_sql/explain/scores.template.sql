-- One model's scores and predictions. A template, rendered for each model.
-- Grain: one row per input row and output, with the columns of fql.predict and then those to keep.

create or replace macro fql_private.scores_{{ id }}(encoded, keep := []::varchar[]) as table
    with fql_tree_sums as (
        select * from fql_private.sums_{{ id }}(encoded)
    )

    select
        row_key,
        {{ outputs | map(attribute="output") | literals }}[fql_output + 1] as output,
        fql_score as score,
        fql_prediction as prediction,
        {{ model.model | literal }} as model,
        '{{ id }}' as model_id,
        '{{ model.scale }}' as scale,
        * exclude (row_key, fql_spelling, fql_output, fql_score, fql_prediction)
    from fql_private.linked_{{ id }}('fql_tree_sums', keep);
