-- Scores and predictions. `cells` names the rows' fql_private.cells, and first_cell is a row's first cell_id.
-- Grain: one row for each row and output.

create or replace macro fql_private.predictions(model, cells) as table
    with fql_totals as (
        select
            l.first_cell,
            v.output,
            sum(v.value) as total
        from fql_private.reached_leaves(model, cells) as l
        inner join fql.node_values as v on v.model = model and l.node_id = v.node_id
        group by all
    ),

    fql_scores as (
        select
            t.first_cell,
            c.row_key,
            t.output,
            m.link,
            -- Dividing last, as libraries do, makes 50 votes of 100 exactly a half.
            o.intercept + t.total / round(1 / m.tree_weight) as score,
            max(score) over (partition by t.first_cell) as top_score
        from fql_totals as t
        inner join query_table(cells) as c on t.first_cell = c.cell_id
        inner join fql.outputs as o on o.model = model and t.output = o.output
        inner join fql.models as m on m.model = model
    )

    select
        s.first_cell,
        s.row_key,
        s.output,
        s.score,
        fql_private.link(
            s.link, s.score, s.top_score + ln(sum(exp(s.score - s.top_score)) over (partition by s.first_cell))
        ) as prediction
    from fql_scores as s;
