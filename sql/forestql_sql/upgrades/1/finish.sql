-- Labels that are dates, periods or bands now match by value. This needs the new macros, so it runs last.

update fql.features as f
set value_type = fql_private.label_type(l.labels)
from (
    select  -- noqa: LT09
        model,
        feature,
        list(label order by code asc) as labels
    from fql.labels
    group by model, feature
) as l
where f.model = l.model and f.feature = l.feature and f.text_labels;
