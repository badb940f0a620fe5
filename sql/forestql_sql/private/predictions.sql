-- Scores and predictions. `cells` names the rows' fql_private.cells, and first_cell is a row's first cell_id.
-- Grain: one row for each row and output.

create or replace macro fql_private.predictions(model, cells) as table
    with fql_scores as (
        select
            c.first_cell,
            any_value(c.row_key) as row_key,
            o.output,
            m.link,
            o.baseline + sum(c.contribution) as score,
            max(score) over (partition by c.first_cell) as top_score
        from fql_private.contributions(model, cells) as c
        inner join fql.outputs as o on o.model = model and c.output_position = o.position
        inner join fql.models as m on m.model = model
        group by c.first_cell, o.output, o.baseline, m.link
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
