-- fql.labels as it is published: only the labels that the model tells apart, with their codes counted afresh.
-- Grain: one row for each model, feature and such label.

create or replace view fql_private.published_labels as
select
    l.* replace (  -- noqa: AM04
        (row_number() over (partition by l.model, l.feature order by l.code asc) - 1)::integer as code
    )
from fql_private.distinguished_labels as l;
