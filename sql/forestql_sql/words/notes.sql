-- fql.annotations with no repeats or empty texts, whoever has edited it, and with each target's rows under (target).
-- Grain: one row per model, feature and label.

create or replace view fql_private.notes as
select
    a.model,
    case when t.target is null then a.feature else '(target)' end collate "binary" as feature,
    a.label,
    max(nullif(a.title, '')) as title,
    max(nullif(a.unit, '')) as unit,
    max(nullif(a.format, '')) as pattern,
    max(nullif(a."group", '')) as group_name,
    max(nullif(a.reason, '')) as reason
from fql.annotations as a
left join fql.versions as t on a.model = t.model and a.feature = t.target
group by all;
