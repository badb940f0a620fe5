-- The boundaries of the cuts that set apart a feature's imputed value. The store does not hold that value, because
-- imputers are folded into the splits. But if every split sends missing values the way it would send one number, that
-- number lies between two known boundaries. A real cutoff can lie there too, so more evidence is needed: a tree has
-- found a spike of rows at that number, as with a median, or the cuts lie far out towards it, as with -999.
-- Grain: one row per feature that has such cuts. A NULL feature selects all features.

create or replace macro fql_private.imputed_ranges(model, feature) as table
    with fql_cuts as (
        select
            n.feature,
            n.boundary,
            n.missing_side,
            n.gain
        from fql.nodes as n
        where n.model = model and (feature is null or n.feature = feature) and n.split_kind = 'number'
    ),

    fql_sides as (
        select
            c.feature,
            coalesce(max(c.boundary) filter (where c.missing_side = 'right'), '-inf'::double) as cut_below,
            coalesce(min(c.boundary) filter (where c.missing_side = 'left'), 'inf'::double) as cut_above
        from fql_cuts as c
        group by c.feature
    ),

    fql_imputed as materialized (
        select s.* from fql_sides as s
        inner join fql.models as m on m.model = model
        where
            s.cut_below < s.cut_above
            -- Where they saw no missing value in training, LightGBM reads one as 0 and XGBoost sends it right.
            and not (m.library = 'lightgbm' and s.cut_below < 0 and s.cut_above >= 0)
            and not (m.library = 'xgboost' and isinf(s.cut_above))
    ),

    fql_imputed_cuts as materialized (
        select
            i.*,
            c.boundary,
            c.gain
        from fql_imputed as i
        inner join fql_cuts as c on i.feature = c.feature
    ),

    fql_surroundings as (
        select
            c.feature,
            quantile_disc(c.boundary, 0.9) - quantile_disc(c.boundary, 0.1) as spread,
            c.cut_below - spread / 50 as low,
            c.cut_above + spread / 50 as high
        from fql_imputed_cuts as c
        group by c.feature, c.cut_below, c.cut_above
        having c.cut_above - c.cut_below < spread / 10
    ),

    fql_strong_surroundings as (
        select s.* from fql_surroundings as s
        inner join fql_imputed_cuts as c on s.feature = c.feature
        group by s.feature, s.spread, s.low, s.high
        -- Where the rows are simply dense, there are many cuts too, but they gain no more than the others.
        having avg(c.gain) filter (where c.boundary between s.low and s.high) > 1.25 * avg(c.gain)
    ),

    -- A tree's narrow leaves hold enough rows to go by, at twice the density of rows that lie evenly over the spread.
    fql_spikes as (
        select
            s.feature,
            s.low,
            s.high
        from fql_strong_surroundings as s
        inner join fql.paths as p on p.model = model and s.feature = p.feature
        inner join fql.nodes as leaf on leaf.model = model and p.tree = leaf.tree and p.leaf = leaf.node
        inner join fql.nodes as root on root.model = model and p.tree = root.tree and root.node = 0
        where p.allows_missing and p.low < p.high and p.high - p.low < s.spread / 8
        group by s.feature, s.low, s.high, p.tree
        having
            sum(leaf.cover / root.cover / greatest((p.high - p.low) / s.spread, 0.01)) >= 2
            and sum(coalesce(leaf.n_rows, leaf.cover)) >= 20
    ),

    -- Mirrored where need be, so that the imputed value is below every cut.
    fql_one_sided as (
        select distinct
            c.feature,
            case when isinf(c.cut_below) then 1 else -1 end as direction,
            direction * c.boundary as position
        from fql_imputed_cuts as c
        where isinf(c.cut_below) or isinf(c.cut_above)
    ),

    fql_distances as (
        select
            o.*,
            lead(o.position) over upwards as next_position,
            max(o.position) over (partition by o.feature) as last_position,
            count(*) over (partition by o.feature) - row_number() over upwards as n_beyond
        from fql_one_sided as o
        window upwards as (partition by o.feature order by o.position asc)
    )

    select distinct * from fql_spikes
    union all
    select
        d.feature,
        case when d.direction = 1 then '-inf'::double else -min(d.position) end as low,
        case when d.direction = 1 then min(d.position) else 'inf'::double end as high
    from fql_distances as d
    where d.n_beyond >= 5 and d.next_position - d.position > 2 * (d.last_position - d.next_position)
    group by d.feature, d.direction;
