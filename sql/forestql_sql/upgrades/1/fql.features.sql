-- What kind of value each feature holds. XGBoost and LightGBM read whole-number categories as codes, unless a Pipeline
-- encodes them first. Format 1 shows a Pipeline only by its scalers and by the columns that it drops.

with bare_boosters as (
    select m.model
    from fql.models as m
    where
        m.library in ('xgboost', 'lightgbm')
        and m.n_inputs = m.n_features
        and m.model not in (
            select f.model from fql.features as f
            where f.scaler is not null
        )
),

coded as (
    select
        l.model,
        l.feature
    from fql.labels as l
    inner join bare_boosters as b on l.model = b.model
    group by l.model, l.feature
    having bool_and(regexp_full_match(l.label, '\d+'))
)

select
    f.*,
    case
        when f.text_labels then 'text'
        when c.feature is not null then 'code'
        else 'number'
    end as value_type
from fql.features as f
left join coded as c on f.model = c.model and f.feature = c.feature
order by f.model, f.position;
