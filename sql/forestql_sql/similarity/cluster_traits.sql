-- What sets each cluster apart. `feature_values` names a relation with cluster, position, value and value_text for each
-- row and feature. A trait is the mean of a numeric feature, or the share of rows with a given label or a missing value.
-- Grain: one row per cluster and feature, with that feature's most distinctive trait.

create or replace macro fql_private.cluster_traits(feature_values) as table
    with fql_groups as materialized (
        select
            c.cluster,
            c.position,
            c.value_text collate "binary" as value_text,
            c.value is null and c.value_text is null as is_missing,
            count(*) as n_rows,
            count(*) filter (where isfinite(c.value)) as n_numbers,
            avg(c.value) filter (where isfinite(c.value)) as mean,
            var_pop(c.value) filter (where isfinite(c.value)) as variance
        from query_table(feature_values) as c
        group by all
    ),

    fql_numbers as (
        select
            g.*,
            sum(g.mean * g.n_numbers) over whole / sum(g.n_numbers) over whole as overall
        from fql_groups as g
        where g.n_numbers > 0
        window whole as (partition by g.position)
    ),

    fql_traits as (
        select
            n.cluster,
            n.position,
            'mean' as trait,
            n.value_text,
            n.mean as in_cluster,
            n.overall,
            sqrt(
                sum(n.n_numbers * (n.variance + pow(n.mean - n.overall, 2))) over whole / sum(n.n_numbers) over whole
            ) as spread
        from fql_numbers as n
        window whole as (partition by n.position)
        union all
        select
            g.cluster,
            g.position,
            case when g.is_missing then 'missing' else 'label' end as trait,
            g.value_text,
            g.n_rows::double / sum(g.n_rows) over (partition by g.position, g.cluster) as in_cluster,
            sum(g.n_rows) over (partition by g.position, g.value_text, g.is_missing)
            / sum(g.n_rows::double) over (partition by g.position) as overall,
            sqrt(overall * (1 - overall)) as spread
        from fql_groups as g
        qualify g.is_missing or g.value_text is not null
    )

    select
        t.* exclude (spread),
        (t.in_cluster - t.overall) / t.spread as difference
    from fql_traits as t
    where t.spread > 1e-12 * abs(t.overall)
    qualify row_number() over (
        partition by t.cluster, t.position
        order by
            case when t.trait = 'mean' then abs(t.in_cluster - t.overall) else t.in_cluster - t.overall end / t.spread desc,
            t.trait asc,
            t.value_text asc nulls last
    ) = 1;
