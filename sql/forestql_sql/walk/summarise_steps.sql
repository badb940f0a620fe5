-- All that the walk needs of a split, on one line. Steps are numbered densely, since DuckDB turns a join on one
-- dense integer into an array look-up. A child that is a leaf has the step -1 - node_id, which ends the walk.
-- Grain: one row for each split and output that its tree feeds.

create or replace macro fql_private.summarise_steps(model) as table
    with fql_children as materialized (
        select
            n.node,
            n.node_id,
            n.node_id - n.node + n.parent as parent_id,
            v.output_position,
            v.value,
            case
                when n.is_leaf then -1 - n.node_id
                when t.output is null then n.node_id * m.n_outputs + v.output_position
                else n.node_id
            end as step
        from fql.nodes as n
        inner join fql.node_values as v on v.model = model and n.node_id = v.node_id
        inner join fql.trees as t on t.model = model and n.tree = t.tree
        inner join fql.models as m on m.model = model
        where n.model = model
    )

    select
        n.model,
        here.step,
        here.output_position,
        n.feature_position,
        n.boundary,
        n.missing_side = 'left' as gap_goes_left,
        coalesce(n.unseen_side, n.placeholder_side) = 'left' as special_goes_left,
        s.labels as left_labels,
        l.step as left_step,
        r.step as right_step,
        l.value - here.value as left_change,
        r.value - here.value as right_change,
        f.boundary as float_boundary,
        f.missing_side = 'left' as float_gap_goes_left,
        f.placeholder_side = 'left' as float_special_goes_left
    from fql.nodes as n
    -- By parent, so that every pair of tables has a selective key, whatever order the optimiser joins them in.
    inner join fql_children as here on n.node_id = here.node_id
    inner join fql_children as l
        on
            n.node_id = l.parent_id and here.node_id = l.parent_id
            and n.left_node = l.node and here.output_position = l.output_position
    inner join fql_children as r
        on
            n.node_id = r.parent_id and here.node_id = r.parent_id and l.parent_id = r.parent_id
            and n.right_node = r.node and l.output_position = r.output_position
    left join fql_private.label_sets as s on s.model = model and n.tree = s.tree and n.left_node = s.node
    left join fql_private.float_splits as f on f.model = model and n.tree = f.tree and n.node = f.node
    where n.model = model
    order by here.step asc;
