-- Clusters with their most distinctive traits. `sizes` names a relation with one row per cluster and output, and
-- `traits` names a result of fql_private.cluster_traits.
-- Grain: one row per cluster, output and trait. A cluster that nothing sets apart has a row with no trait.

create or replace macro fql_private.cluster_profiles(model, sizes, traits, n_traits) as table
    with fql_ranked as (
        select
            t.*,
            f.feature,
            (row_number() over (partition by t.cluster order by abs(t.difference) desc, t.position asc))::integer as rank
        from query_table(traits) as t
        inner join fql.features as f on f.model = model and t.position = f.position
        where case when t.trait = 'mean' then abs(t.difference) else t.difference end > 1e-9
    )

    select
        s.*,
        t.rank,
        case t.trait
            when 'label' then t.feature || ' = ' || t.value_text
            when 'missing' then t.feature || ' is missing'
            when 'mean' then case when t.difference > 0 then 'high ' else 'low ' end || t.feature
        end as trait,
        t.feature,
        t.value_text,
        t.in_cluster,
        t.overall,
        t.difference
    from query_table(sizes) as s
    inner join fql.outputs as o on o.model = model and s.output = o.output
    left join fql_ranked as t on s.cluster = t.cluster and t.rank <= n_traits
    order by s.cluster asc, o.position asc, t.rank asc;
