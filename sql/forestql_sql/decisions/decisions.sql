-- Decisions from scores. `scores` names a relation with case_id, output and score; `rule` names a
-- fql_private.decision_rule. The output, score and prediction are the chosen output's, or else the winning class's.
-- Grain: one row per case.

create or replace macro fql_private.decisions(scores, rule) as table
    with fql_with_top_score as (
        select
            s.case_id,
            s.score,
            r.*,
            max(s.score) over (partition by s.case_id) as top_score
        from query_table(scores) as s
        inner join query_table(rule) as r on s.output = r.output
    ),

    fql_cases as (
        select
            r.case_id,
            min(r.position) filter (where r.score >= r.top_score - r.slack) as winner,
            coalesce(min(r.position) filter (where r.is_chosen), winner) as shown,
            coalesce(fql_private.log_sum_exp(list(r.score) filter (where r.link = 'softmax')), 0) as log_sum,
            sum(exp(r.score - r.top_score)) filter (where not r.is_chosen) as others
        from fql_with_top_score as r
        group by r.case_id
    )

    select
        r.case_id,
        r.output,
        r.score,
        fql_private.link(r.link, r.score - c.log_sum) as prediction,
        case
            when r.kind = 'above' and r.score > r.bar then r.yes
            when r.kind = 'odds' and exp(r.score - r.top_score - r.bar) > c.others then r.yes
            when r.kind = 'top' and r.position = c.winner then r.yes
            else r.no
        end as decision
    from fql_with_top_score as r
    inner join fql_cases as c on r.case_id = c.case_id and r.position = c.shown;
