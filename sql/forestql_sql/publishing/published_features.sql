-- The published form of fql.features, which says where fql_private.published_labels leaves labels out.
-- Grain: one row per model and feature.

create or replace view fql_private.published_features as
with fql_hiding as (
    select distinct
        l.model,
        l.feature
    from fql.labels as l
    anti join fql_private.distinguished_labels as d on l.model = d.model and l.feature = d.feature and l.code = d.code
)

select f.* replace (f.has_hidden_labels or h.feature is not null as has_hidden_labels)  -- noqa: AM04
from fql.features as f
left join fql_hiding as h on f.model = h.model and f.feature = h.feature
order by f.model asc, f.position asc;
