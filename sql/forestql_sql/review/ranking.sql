-- What depends on the order of the predictions: the areas under the curves, and ten bins of equal size. Equal predictions
-- count as one threshold and share a bin, as in scikit-learn. `observed` names rows of fql_private.observed.
-- Grain: one row per output, segment and bin. The areas are the same in each bin.

create or replace macro fql_private.ranking(observed) as table
    -- Ranks take less than half the time of running sums.
    with fql_ranked as materialized (
        select
            o.part,
            o.prediction,
            o.outcome,
            rank() over lowest_first - 1 as n_below,
            cume_dist() over lowest_first as share_up_to_here
        from query_table(observed) as o
        where o.outcome is not null
        window lowest_first as (partition by o.part order by o.prediction asc)
    ),

    fql_sizes as materialized (
        select
            r.part,
            count(*)::double as n_rows,
            sum(r.outcome) as n_positive
        from fql_ranked as r
        group by r.part
    ),

    fql_positives as (
        select
            r.part,
            r.n_below,
            r.share_up_to_here,
            rank() over (partition by r.part order by r.n_below asc) - 1 as n_positive_below
        from fql_ranked as r
        where r.outcome = 1
    ),

    fql_areas as (
        select
            p.part,
            -- The Mann-Whitney statistic, in which equal predictions share their mean rank.
            (avg(p.n_below + round(p.share_up_to_here * s.n_rows)) - s.n_positive) / 2 / (s.n_rows - s.n_positive) as auc,
            avg((s.n_positive - p.n_positive_below) / (s.n_rows - p.n_below)) as average_precision
        from fql_positives as p
        inner join fql_sizes as s on p.part = s.part
        where s.n_positive < s.n_rows
        group by p.part, s.n_rows, s.n_positive
    ),

    fql_tenths as (
        select
            r.part,
            greatest(ceil(10 * r.n_below / greatest(s.n_rows - 1, 1)), 1)::integer as bin,
            count(*) as n_rows,
            avg(r.prediction) as mean_prediction,
            avg(r.outcome) as target_mean
        from fql_ranked as r
        inner join fql_sizes as s on r.part = s.part
        group by all
    )

    select
        t.*,
        a.auc,
        a.average_precision
    from fql_tenths as t
    left join fql_areas as a on t.part = a.part;
