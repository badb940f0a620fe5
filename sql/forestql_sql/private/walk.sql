-- Every step that rows take down a model's trees, a level at a time. `cells` names their fql_private.cells.
-- Grain: one row for each row, tree and node visited. `position` is the feature that led there; NULL at a root.

create or replace macro fql_private.walk(model, cells) as table
with recursive fql_splits as materialized (
    select
        n.tree,
        n.node,
        n.feature_position,
        n.boundary,
        n.left_node,
        n.right_node,
        n.missing_side = 'left' as gap_goes_left,
        coalesce(n.unseen_side, n.placeholder_side) = 'left' as special_goes_left,
        s.labels as left_labels
    from fql.nodes as n
    left join fql_private.label_sets as s on s.model = model and n.tree = s.tree and n.left_node = s.node
    where n.model = model and not n.is_leaf
),

fql_steps (row_id, tree, node, position, depth) as (
    select
        c.row_id,
        t.tree,
        0 as node,
        null::integer as position,
        t.depth
    from query_table(cells) as c
    inner join fql.trees as t on t.model = model
    where c.position = 0
    union all
    select
        here.row_id,
        here.tree,
        case
            when
                case
                    when c.is_gap then s.gap_goes_left
                    when c.is_special then s.special_goes_left
                    when c.code is null then c.value <= s.boundary
                    else get_bit(s.left_labels, c.code) = 1
                end
                then s.left_node
            else s.right_node
        end as node,
        s.feature_position as position,
        here.depth - 1 as depth
    from fql_steps as here
    inner join fql_splits as s on here.tree = s.tree and here.node = s.node
    inner join query_table(cells) as c on here.row_id = c.row_id and s.feature_position = c.position
    where here.depth > 0
)

select * exclude (depth) from fql_steps;
