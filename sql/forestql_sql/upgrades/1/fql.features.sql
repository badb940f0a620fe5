-- What kind of value each feature holds. Format 1 does not say whether whole numbers are LightGBM's own codes or the
-- labels of a pandas column, so they go on being matched by value.

select
    f.*,
    case when f.text_labels then 'text' else 'number' end as value_type
from fql.features as f
order by f.model, f.position;
