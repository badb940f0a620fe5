-- fql.compare_decisions from the two models' scores: relations with row_key, output, score and prediction.
-- Grain: one row per input row whose decision differs.

create or replace macro fql_private.changed_decisions(
    before, after, scores_before, scores_after, chosen, cutoff
) as table
    with fql_rule_before as materialized (
        select * from fql_private.decision_rule(before, fql_private.of_pair(chosen, 1), fql_private.of_pair(cutoff, 1))
    ),

    fql_rule_after as materialized (
        select * from fql_private.decision_rule(after, fql_private.of_pair(chosen, 2), fql_private.of_pair(cutoff, 2))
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
    ),

    -- Where the models have other names for the chosen class, it is yes or no that is compared.
    fql_renaming as materialized (
        select
            b.yes as yes_before,
            a.yes as yes_after
        from fql_rule_before as b
        cross join fql_rule_after as a
        where b.is_chosen and a.is_chosen and (b.yes <> a.yes or b.no <> a.no)
    ),

    fql_both as materialized (
        select
            keyed.row_key,
            b.decision as decision_before,
            a.decision as decision_after,
            b.prediction as prediction_before,
            a.prediction as prediction_after,
            r.*
        from fql_private.decisions('fql_before', 'fql_rule_before') as b
        inner join fql_private.decisions('fql_after', 'fql_rule_after') as a on b.case_id = a.case_id
        inner join fql_before as keyed on b.case_id = keyed.case_id and b.output = keyed.output
        left join fql_renaming as r on true
    )

    select * exclude (yes_before, yes_after)
    from fql_both as d
    where
        coalesce(
            (d.decision_before = d.yes_before) <> (d.decision_after = d.yes_after), d.decision_before <> d.decision_after
        )
    union all by name
    select null::varchar as decision_before
    from fql_private.guard(coalesce(
        fql_private.comparison_error(before, after, chosen, cutoff),
        (
            select
                fql_private.opposite_error(
                    corr(d.prediction_before, d.prediction_after), any_value(d.yes_before), any_value(d.yes_after)
                )
            from fql_both as d
            where d.yes_before is not null
        )
    ));
