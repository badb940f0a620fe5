-- fql.compare_decisions from the two models' scores: relations with row_key, output, score and prediction.
-- Grain: one row per input row whose decision differs.

create or replace macro fql_private.changed_decisions(
    before, after, scores_before, scores_after, chosen, cutoff
) as table
    with fql_rule_before as materialized (
        select * from fql_private.decision_rule(before, chosen, cutoff)
    ),

    fql_rule_after as materialized (
        select * from fql_private.decision_rule(after, chosen, cutoff)
    ),

    fql_before as (
        select
            s.row_key,
            s.output,
            case when m.link = 'composite' then s.prediction else s.score end as score,
            encode(s.row_key::varchar) as case_id
        from query_table(scores_before) as s
        inner join fql.models as m on m.model = before
    ),

    fql_after as (
        select
            s.row_key,
            s.output,
            case when m.link = 'composite' then s.prediction else s.score end as score,
            encode(s.row_key::varchar) as case_id
        from query_table(scores_after) as s
        inner join fql.models as m on m.model = after
    )

    select
        keyed.row_key,
        b.decision as decision_before,
        a.decision as decision_after,
        b.prediction as prediction_before,
        a.prediction as prediction_after
    from fql_private.decisions('fql_before', 'fql_rule_before') as b
    inner join fql_private.decisions('fql_after', 'fql_rule_after') as a on b.case_id = a.case_id
    inner join fql_before as keyed on b.case_id = keyed.case_id and b.output = keyed.output
    where b.decision <> a.decision
    union all by name
    select null::varchar as decision_before
    from fql_private.guard(fql_private.comparison_error(before, after, chosen, cutoff));
