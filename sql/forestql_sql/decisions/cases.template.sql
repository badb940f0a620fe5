-- What fql_private.decisions needs, from one model's sums of trees. `sums` names a relation with case_id, sum_position
-- and total. A template, rendered for each model.
-- Grain: one row per case and output.

create or replace macro fql_private.cases_{{ id }}(sums) as table
    with fql_case_sums as (
        select
            s.case_id as row_key,
            null::integer as fql_spelling,
            s.sum_position as fql_output,
            s.total as fql_score
        from query_table(sums) as s
    )

    select
        row_key as case_id,
        {{ outputs | map(attribute="output") | literals }}[fql_output + 1] as output,
        {{ "fql_prediction" if model.link == "composite" else "fql_score" }} as score,
        fql_prediction as prediction
    from fql_private.linked_{{ id }}('fql_case_sums');
