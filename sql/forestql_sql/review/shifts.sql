-- The rows of fql.stability. `counts` names the fql_private.value_counts of both sets of rows, with is_after, and `cuts`
-- the fql_private.stability_cuts.
-- Grain: that of fql.stability.

create or replace macro fql_private.shifts(model, counts, cuts, n_bins) as table
    with fql_features as materialized (
        select
            f.*,
            f.position in (
                select n.feature_position from fql.nodes as n
                where n.model = model and not n.is_leaf
            ) as is_used
        from fql.features as f
        where f.model = model
    ),

    -- Apart from the next step, or DuckDB would plan this long expression again wherever it is used.
    fql_shown as (
        select
            c.*,
            -- LightGBM writes the cuts beside zero as 1e-35.
            case
                when abs(c.threshold) < 1e-34 then 0
                else fql_private.shown_threshold(c.threshold, c.boundary, f.value_type, f.time_unit)
            end as shown,
            f.value_type,
            f.time_unit
        from query_table(cuts) as c
        inner join fql_features as f on c.position = f.position
    ),

    fql_edges as materialized (
        select
            c.*,
            fql_private.side_text('greater', c.shown, c.boundary, c.value_type, c.time_unit) as above,
            fql_private.side_text('less_equal', c.shown, c.boundary, c.value_type, c.time_unit) as below
        from fql_shown as c
    ),

    fql_binned as (
        select
            c.*,
            f.kind,
            case
                when not f.is_used then 0
                when c.code = fql_private.missing_code() then n_bins + 2
                else coalesce(c.n_below, l.bin_index, n_bins + 1)
            end as bin_index,
            case
                when not f.is_used then '(never split)'
                when c.code = fql_private.missing_code() then '(missing)'
                when f.kind = 'category' then coalesce(l.label, '(other labels)')
                when c.code is not null then '(placeholder)'
            end as label
        from query_table(counts) as c
        inner join fql_features as f on c.position = f.position
        left join fql_private.label_bins(model, counts, n_bins) as l on c.position = l.position and c.code = l.code
        where c.n_rows > 0
    ),

    fql_counted as materialized (
        select
            b.position,
            b.bin_index,
            min(b.label) as label,
            coalesce(sum(b.n_rows) filter (where not b.is_after), 0)::bigint as n_before,
            coalesce(sum(b.n_rows) filter (where b.is_after), 0)::bigint as n_after
        from fql_binned as b
        group by b.position, b.bin_index
    ),

    fql_whole as (
        select
            c.position,
            sum(c.n_rows) filter (where not c.is_after) as n_before,
            sum(c.n_rows) filter (where c.is_after) as n_after,
            coalesce(sum(c.n_rows) filter (where c.code = fql_private.missing_code() and not c.is_after), 0)
                as missing_before,
            coalesce(sum(c.n_rows) filter (where c.code = fql_private.missing_code() and c.is_after), 0) as missing_after,
            coalesce(sum(c.n_rows) filter (where c.code = fql_private.special_code() and not c.is_after), 0)
                as special_before,
            coalesce(sum(c.n_rows) filter (where c.code = fql_private.special_code() and c.is_after), 0) as special_after
        from query_table(counts) as c
        group by c.position
    ),

    fql_shares as (
        select
            c.*,
            c.n_before::double / w.n_before as share_before,
            c.n_after::double / w.n_after as share_after,
            -- An empty bin counts as half a row, but never as more than the other side's share.
            coalesce(nullif(share_before, 0), least(0.5e0 / w.n_before, share_after)) as p,
            coalesce(nullif(share_after, 0), least(0.5e0 / w.n_after, share_before)) as q,
            w.missing_before::double / w.n_before as missing_before,
            w.missing_after::double / w.n_after as missing_after,
            w.special_before::double / w.n_before as special_before,
            w.special_after::double / w.n_after as special_after
        from fql_counted as c
        inner join fql_whole as w on c.position = w.position
    )

    select
        f.feature,
        sum((s.q - s.p) * ln(s.q / s.p)) over (partition by s.position) as psi,
        (row_number() over (partition by s.position order by s.bin_index asc))::integer as bin,
        coalesce(
            s.label, lower_edge.above || ' and ' || upper_edge.below, lower_edge.above, upper_edge.below, '(any number)'
        )
            as label,
        lower_edge.boundary as low,
        upper_edge.boundary as high,
        s.n_before,
        s.n_after,
        s.share_before,
        s.share_after,
        (s.q - s.p) * ln(s.q / s.p) as bin_psi,
        s.missing_before,
        s.missing_after,
        case when f.kind = 'category' then s.special_before end as unseen_before,
        case when f.kind = 'category' then s.special_after end as unseen_after
    from fql_shares as s
    inner join fql_features as f on s.position = f.position
    left join fql_edges as lower_edge on s.position = lower_edge.position and s.bin_index = lower_edge.cut
    left join fql_edges as upper_edge on s.position = upper_edge.position and s.bin_index + 1 = upper_edge.cut;
