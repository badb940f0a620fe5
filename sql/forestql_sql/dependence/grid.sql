-- The values at which partial dependence is computed. `tallies` names a relation with position, value, code and n_rows,
-- which counts each number, label and missing value in the rows, as in fql_private.feature_values. A numeric feature
-- gets up to `points` quantiles, all of which occur in the rows. A categorical feature gets its most common labels.
-- Grain: one row per feature in the tallies and grid point.

create or replace macro fql_private.grid(model, tallies, points) as table
    with fql_numbers as materialized (
        select * from query_table(tallies) as t
        where isfinite(t.value)
    ),

    fql_fair_shares as (
        select
            n.position,
            count(*) as n_values,
            sum(n.n_rows)::bigint // points + 1 as fair_share
        from fql_numbers as n
        group by n.position
    ),

    -- A value's weight is capped at one grid point's share. Otherwise a column of 98% zeros would get a single point.
    fql_caps as (
        select
            s.position,
            s.n_values,
            sum(least(n.n_rows, s.fair_share))::bigint // points + 1 as cap
        from fql_numbers as n
        inner join fql_fair_shares as s on n.position = s.position
        group by all
    ),

    fql_ranked as (
        select
            n.position,
            n.value,
            n.code,
            c.n_values,
            least(n.n_rows, c.cap) as weight,
            (sum(weight) over (partition by n.position order by n.value asc rows unbounded preceding))::bigint
                as running_weight,
            (sum(weight) over (partition by n.position))::bigint as total
        from fql_numbers as n
        inner join fql_caps as c on n.position = c.position
    )

    -- The values whose weight spans the middle of one of `points` equal parts.
    select
        r.position,
        r.value,
        r.code
    from fql_ranked as r
    where
        r.n_values <= points
        or (2 * points * r.running_weight + r.total) // (2 * r.total)
        > (2 * points * (r.running_weight - r.weight) + r.total) // (2 * r.total)
    union all
    select
        f.position,
        null as value,
        l.code + fql_private.first_label_code() as code
    from fql.labels as l
    inner join fql.features as f on l.model = f.model and l.feature = f.feature
    left join query_table(tallies) as t on f.position = t.position and l.code + fql_private.first_label_code() = t.code
    left join fql_private.distinguished_labels as d on d.model = model and l.feature = d.feature and l.code = d.code
    where
        l.model = model and f.position in (select tallied.position from query_table(tallies) as tallied)
        -- Any other label is a training value that changes no score, and must not reach a published result.
        and (t.code is not null or d.code is not null)
    qualify row_number() over (partition by f.position order by t.n_rows desc nulls last, l.code asc) <= points
    union all
    select
        t.position,
        null as value,
        t.code
    from query_table(tallies) as t
    where t.code = fql_private.missing_code();
