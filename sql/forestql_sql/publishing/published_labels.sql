-- The published form of fql.labels: only the labels that the model distinguishes, with their codes renumbered.
-- Grain: one row per model, feature and distinguished label.

create or replace view fql_private.published_labels as
select
    l.* replace (  -- noqa: AM04
        (row_number() over (partition by l.model, l.feature order by l.code asc) - 1)::integer as code
    )
from fql_private.distinguished_labels as l;
