-- A model's features, with what the queries of `to_sql` need besides. A message that quotes a value is a list of the text
-- before it and the text after it.
-- Grain: one row per feature.

create or replace macro fql_private.warehouse_features(model) as table
    -- A column of booleans is split only between 0 and 1, and never into three ranges. But a Pipeline's function may
    -- add a few boundaries of its own, as 1 / (x + 1) does at -1.
    with fql_not_boolean as (
        select p.feature
        from fql.paths as p
        inner join fql.features as f on p.model = f.model and p.feature = f.feature
        where
            p.model = model and case
                when isfinite(p.low) and isfinite(p.high) then true
                when isfinite(p.low) then p.low < -1e-30 or p.low >= 1
                else isfinite(p.high) and (p.high < -1e-30 or p.high >= 1)
            end
        group by p.feature, f.scaler
        having f.scaler is null or count(distinct p.high) filter (where p.high < 0 or p.high >= 1) > 5
        union all
        -- A model that searches for its boundaries, and does not draw them at random, finds the same few every time.
        select n.feature
        from fql.nodes as n
        inner join fql.models as m on n.model = m.model
        where
            n.model = model and not n.is_leaf
            and regexp_matches(m.estimator, '^(RandomForest|(Hist)?GradientBoosting|XGB|LGBM|CatBoost|Booster)')
        group by n.feature
        having count(distinct n.boundary) > 5
    )

    select
        f.*,
        f.feature not in (select n.feature from fql_not_boolean as n) as may_be_boolean,
        fql_private.value_error(-1, f.feature, f.value_type, f.time_unit, null, null) as missing_error,
        string_split(fql_private.value_error(-2, f.feature, f.value_type, f.time_unit, 0, chr(0)), chr(0)) as kind_error,
        string_split(fql_private.value_error(-3, f.feature, f.value_type, f.time_unit, 0, chr(0)), chr(0)) as unseen_error,
        string_split(fql_private.value_error(-4, f.feature, f.value_type, f.time_unit, 0, chr(0)), chr(0)) as number_error,
        fql_private.float_error(f.feature) as float_error
    from fql.features as f
    where f.model = model
    order by f.position asc;
