-- The labels that a model distinguishes from an unseen label, either because a split sends them the other way or
-- because the model refuses unseen labels. Only these are published or charted. The others affect no score, and may be
-- personal data.
-- Grain: one row per model, feature and distinguished label, with the columns of fql.labels.

create or replace view fql_private.distinguished_labels as
with fql_set_apart as (
    select
        n.model,
        n.feature,
        bit_or(s.labels) as labels
    from fql.nodes as n
    inner join fql_private.label_sets as s
        on
            n.model = s.model and n.tree = s.tree
            and s.node = case n.unseen_side when 'left' then n.right_node when 'right' then n.left_node end
    group by n.model, n.feature
)

select l.*
from fql.labels as l
inner join fql.features as f on l.model = f.model and l.feature = f.feature
left join fql_set_apart as a on l.model = a.model and l.feature = a.feature
where not f.allows_unseen or fql_private.has_label(a.labels, l.code);
