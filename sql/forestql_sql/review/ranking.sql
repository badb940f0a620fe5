-- What depends on the order of the predictions: the areas under the curves, and ten bins of equal size. Equal predictions
-- count as one threshold and share a bin, as in scikit-learn. `observed` names rows of fql_private.observed.
-- Grain: one row per output, segment and bin.

create or replace macro fql_private.ranking(observed) as table
    with fql_thresholds as (
        select
            o.part,
            o.prediction,
            count(*)::double as n_rows,
            sum(o.outcome) as n_positive
        from query_table(observed) as o
        where o.outcome is not null
        group by o.part, o.prediction
    ),

    fql_running as (
        select
            t.*,
            sum(t.n_rows) over highest_first as n_from_here,
            sum(t.n_positive) over highest_first as n_positive_from_here
        from fql_thresholds as t
        window highest_first as (partition by t.part order by t.prediction desc rows unbounded preceding)
    ),

    fql_sizes as (
        select
            t.part,
            sum(t.n_rows) as n_rows
        from fql_thresholds as t
        group by t.part
    )

    select
        r.part,
        greatest(ceil(10 * (s.n_rows - r.n_from_here) / greatest(s.n_rows - 1, 1)), 1)::integer as bin,
        sum(r.n_rows) as n_rows,
        sum(r.n_rows * r.prediction) as predicted,
        sum(r.n_positive) as observed_total,
        -- Pairs of a positive and a negative row that are in the right order. A tie counts as half.
        sum((r.n_rows - r.n_positive) * (r.n_positive_from_here - r.n_positive / 2)) as ordered_pairs,
        sum(r.n_positive * r.n_positive_from_here / r.n_from_here) as precisions
    from fql_running as r
    inner join fql_sizes as s on r.part = s.part
    group by all;
