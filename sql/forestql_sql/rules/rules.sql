-- Which segments does the model see? Short rules from the upper nodes of its trees, the strongest first, with
-- near-duplicates merged. The target plays no part in choosing them, so lift on new rows is a fair check.
-- Grain: one row for each rule.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   target: The name of its column with the true outcome. Without one, there is no lift.
--   depth: How many levels of each tree to take rules from, from 1 to 10.
--   top: The most rules to give, from 1 to 2,000.
--   min_support: The least share of the rows that a rule must select.
--   overlap: Two rules are merged when this share of the rows in either are in both.
--   output: The class or target, if the model has several.
-- Columns:
--   rank: 1 for the strongest: that with the largest effect squared, times its share of the training weight.
--   output: The class or target.
--   rule: The rule in words.
--   clause: A WHERE clause for the rows' table that selects exactly the rows that reach the node.
--   tree: The tree that the rule is from.
--   node: Its node in that tree.
--   n_nodes: Number of nodes whose rules were merged into it, its own included.
--   effect: What the tree claims: the node's value less its root's, on the score's scale.
--   n_rows: Number of the rows that it selects.
--   support: Their share of all the rows.
--   target_mean: Their share of the class, or their mean target. Rows with no target are left out.
--   lift: target_mean over that of all the rows.

create or replace macro fql.rules(
    model, rows, target := null, depth := 3, top := 20, min_support := 0.01, overlap := 0.7, output := null
) as table
    with fql_rows as materialized (
        -- Read once, so that features and target are numbered alike.
        select * from query_table(rows)
    ),

    fql_cells as materialized (
        select * from fql_private.cells(model, 'fql_rows', null::varchar)
    ),

    fql_outcomes as materialized (
        select * from fql_private.outcomes(model, 'fql_rows', target::varchar, output)
    ),

    fql_nodes as materialized (
        select * from fql_private.rule_nodes(model, output, depth)
    ),

    fql_conditions as materialized (
        select * from fql_private.rule_conditions(model, 'fql_cells', 'fql_nodes', depth)
    ),

    fql_best as materialized (
        select
            n.*,
            m.n_nodes
        from fql_private.merged_rules('fql_nodes', 'fql_conditions', 'fql_cells', min_support, overlap) as m
        inner join fql_nodes as n on m.node_id = n.node_id
        qualify row_number() over (order by n.strength desc, n.node_id asc) <= top
    ),

    fql_kept as materialized (
        select
            k.*,
            count(*) over (partition by k.node_id) as n_conditions
        from fql_conditions as k
        inner join fql_best as b on k.node_id = b.node_id
    ),

    fql_members as (
        select
            k.node_id,
            c.cell_id - c.position as first_cell
        from fql_kept as k
        inner join fql_cells as c on k.position = c.position
        where fql_private.meets(c.value, c.code, k.low, k.high, k.allows_missing, k.allows_special, k.labels)
        group by k.node_id, first_cell
        having count(*) = any_value(k.n_conditions)
    ),

    fql_measured as (
        select
            m.node_id,
            count(*) as n_rows,
            count(*)::double / (select count(*) from fql_outcomes) as support,
            avg(o.outcome) as target_mean,
            avg(o.outcome) / nullif((select avg(every.outcome) from fql_outcomes as every), 0) as lift
        from fql_members as m
        inner join fql_outcomes as o on m.first_cell = o.first_cell
        group by m.node_id
    )

    select
        (row_number() over (order by b.strength desc, b.node_id asc))::integer as rank,
        b.output,
        t.rule,
        t.clause,
        b.tree,
        b.node,
        b.n_nodes,
        b.effect,
        m.n_rows,
        m.support,
        m.target_mean,
        m.lift
    from fql_best as b
    inner join fql_private.rule_texts(model, 'fql_rows', 'fql_kept', 'fql_cells') as t on b.node_id = t.node_id
    inner join fql_measured as m on b.node_id = m.node_id
    where m.support >= min_support
    union all by name
    select * from
        fql_private.guard(coalesce(
            fql_private.model_error(model),
            fql_private.output_error(model, output),
            fql_private.column_error('fql_rows', [target]),
            fql_private.count_error('depth', depth, 10),
            fql_private.count_error('top', top, 2000),
            case
                when not coalesce(min_support between 0 and 1, false)
                    then concat('min_support must be from 0 to 1, not ', min_support, '.')
                when not coalesce(overlap > 0 and overlap <= 1, false)
                    then concat('overlap must be above 0 and at most 1, not ', overlap, '.')
            end,
            (select min(o.fault) from fql_outcomes as o)
        ))
    union all by name
    select * from fql_private.cells_guard(model, null::varchar, 'fql_cells');
