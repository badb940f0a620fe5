-- fql_private.label_sets for the codes of fql_private.published_labels. The bits of the labels that are left out move
-- to the end, so that each set keeps its size, by which fql.label_histograms divides.
-- Grain: as fql_private.label_sets.

create or replace view fql_private.published_label_sets as
with fql_codes as materialized (
    select
        l.model,
        l.feature,
        coalesce(list(d.code order by d.code asc) filter (where d.code is not null), []) as kept
    from fql.labels as l
    left join fql_private.distinguished_labels as d on l.model = d.model and l.feature = d.feature and l.code = d.code
    group by l.model, l.feature
    having count(d.code) < count(*)
),

fql_sets as materialized (
    select
        s.*,
        split.feature
    from fql_private.label_sets as s
    inner join fql.nodes as child on s.model = child.model and s.tree = child.tree and s.node = child.node
    inner join fql.nodes as split on s.model = split.model and s.tree = split.tree and child.parent = split.node
),

fql_kept as (
    select
        s.*,
        list_transform(c.kept, lambda code: get_bit(s.labels, code)) as bits
    from fql_sets as s
    left join fql_codes as c on s.model = c.model and s.feature = c.feature
)

select
    k.model,
    k.tree,
    k.node,
    case
        when k.bits is null then k.labels
        else rpad(
            concat(
                array_to_string(k.bits, ''),
                repeat('1', (bit_count(k.labels) - coalesce(list_sum(k.bits), 0))::bigint)
            ),
            bit_length(k.labels)::integer,
            '0'
        )::bit
    end as labels
from fql_kept as k;
