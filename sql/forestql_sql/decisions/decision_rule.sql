-- How a model's scores become a decision. `kind` is one of:
-- above: whether the chosen output's score is above `bar`, which is the cutoff on the score's scale;
-- odds: whether its log-odds against the other classes are;
-- top: which class has the highest score, or, if one is chosen, whether that one has.
-- Scores within `slack` are tied, since the order of adding up trees must not decide. As in scikit-learn, a tie goes
-- to the first class; a prediction that equals a given cutoff is not above it. With no cutoff given, the model's own
-- applies, if it has one. A composite link need not keep scores in order, so its predictions stand in for its scores.
-- Grain: one row per output that takes part.

create or replace macro fql_private.decision_rule(model, chosen, cutoff) as table
    with fql_outputs as (
        select
            o.*,
            case when m.link = 'composite' then 'identity' else m.link end as link,
            coalesce(o.output = chosen::varchar, m.n_outputs = 1) as is_chosen,
            case
                when o.label is null or o.other_label is not null then 'above'
                when cutoff is null then 'top'
                when m.link = 'softmax' then 'odds'
                else 'above'
            end as kind,
            m.scale = 'path_length' as finds_outliers,
            coalesce(cutoff::double, o.cutoff, 0.5) as level
        from fql.outputs as o
        inner join fql.models as m on o.model = m.model
        where o.model = model
    ),

    fql_levels as (
        select
            o.*,
            case
                when o.link = 'identity' then o.level
                when o.link = 'square' then sign(o.level) * sqrt(abs(o.level))
                when o.level <= 0 then '-inf'::double
                when o.link = 'exp' then ln(o.level)
                when o.link = 'softplus' then o.level + ln(greatest(1 - exp(-o.level), 1e-300))
                when o.level >= 1 then 'inf'::double
                else ln(o.level / (1 - o.level))
            end as score,
            cutoff is null and coalesce(
                o.cutoff_is_inclusive,
                try_cast(o.label as double) < try_cast(o.other_label as double),
                encode(o.label) < encode(o.other_label), false
            ) as wins_ties
        from fql_outputs as o
        qualify chosen is null or bool_or(o.is_chosen) over (partition by o.target)
    )

    select
        l.output,
        l.position,
        l.kind,
        l.link,
        l.is_chosen,
        case when l.label is null then 1e-12 * abs(l.baseline) else 1e-12 end as slack,
        l.score + case when l.wins_ties then -slack else slack end as bar,
        case when l.finds_outliers then 'inlier' else coalesce(l.label, 'above') end as yes,
        case when l.finds_outliers then 'outlier' else coalesce(l.other_label, 'not ' || l.label, 'not above') end as no
    from fql_levels as l;
