-- The splits, in the form that the queries of `to_sql` read when a model is too large to be written into them. A number
-- goes right if it is above the boundary. Any other value has a code: 0 if it is missing, 1 if it is a placeholder or an
-- unseen label, and 2 or more if it is one of the published labels, in the order of fql.labels.
-- Grain: one row per model and split.
-- Columns:
--   model_id: The model's id in fql.models.
--   node_id: The split's node_id in fql.nodes.
--   depth: The number of splits above the node.
--   feature_position: The feature's position in fql.features.
--   left_id: The node_id of the left child.
--   right_id: The node_id of the right child.
--   boundary: The largest double that goes left. NULL for a categorical split.
--   codes: Some codes, each between commas, such as ",0,5,".
--   codes_go_right: Whether those codes go right. All others go the other way.
--   float_boundary: The boundary when a Pipeline scales the feature in float32. NULL if it is not scaled.
--   float_codes: The codes in that case.

create or replace view fql.walk_splits as
with fql_sets as (
    -- Unpublished labels go where an unseen label does, so the other side is the one to list.
    select
        n.model,
        n.node_id,
        n.feature,
        s.labels
    from fql.nodes as n
    inner join fql_private.label_sets as s
        on
            n.model = s.model and n.tree = s.tree
            and s.node = case n.unseen_side when 'left' then n.right_node when 'right' then n.left_node end
),

fql_published as (
    select
        l.model,
        l.feature,
        list(l.code order by l.code asc) as codes
    from fql_private.distinguished_labels as l
    group by l.model, l.feature
),

-- Many splits share a set, and reading its bits is slow.
fql_listed as (
    select
        s.*,
        list_filter(
            list_transform(  -- noqa: LT01
                p.codes,
                lambda code, i: case
                    when fql_private.has_label(s.labels, code) then fql_private.first_label_code() + i - 1
                end
            ),
            lambda code: code is not null
        ) as codes
    from (select distinct model, feature, labels from fql_sets) as s  -- noqa: LT09
    inner join fql_published as p on s.model = p.model and s.feature = p.feature
)

select
    m.model_id,
    n.node_id,
    n.depth,
    n.feature_position,
    n.node_id - n.node + n.left_node as left_id,
    n.node_id - n.node + n.right_node as right_id,
    n.boundary,
    case
        when n.unseen_side is null then fql_private.right_codes(n.missing_side, n.placeholder_side)
        else concat(
            ',',
            case when n.missing_side <> n.unseen_side then '0,' end,
            nullif(array_to_string(l.codes, ','), '') || ','
        )
    end as codes,
    n.unseen_side is distinct from 'right' as codes_go_right,
    f.boundary as float_boundary,
    case when f.node is not null then fql_private.right_codes(f.missing_side, f.placeholder_side) end as float_codes
from fql.nodes as n
inner join fql.models as m on n.model = m.model
left join fql_sets as s on n.model = s.model and n.node_id = s.node_id
left join fql_listed as l on s.model = l.model and s.feature = l.feature and s.labels = l.labels
left join fql_private.float_splits as f on n.model = f.model and n.tree = f.tree and n.node = f.node
where not n.is_leaf;
