-- Scores and predictions. `cells` names the rows' fql_private.cells.
-- Grain: one row for each row and output.

create or replace macro fql_private.predictions(model, cells) as table
with fql_sums as (
    select
        w.row_id,
        v.output_position,
        -- The root's value is in the baseline, and the changes along a path lead from it to the leaf's.
        coalesce(sum(v.change), 0) as change
    from fql_private.walk(model, cells) as w
    inner join fql.node_values as v on v.model = model and w.tree = v.tree and w.node = v.node
    group by all
),

fql_scores as (
    select
        s.row_id,
        o.output,
        m.link,
        o.baseline + m.tree_weight * s.change as score,
        max(score) over (partition by s.row_id) as top_score
    from fql_sums as s
    inner join fql.outputs as o on o.model = model and s.output_position = o.position
    inner join fql.models as m on m.model = model
)

select
    s.row_id,
    s.output,
    s.score,
    fql_private.link(
        s.link, s.score, s.top_score + ln(sum(exp(s.score - s.top_score)) over (partition by s.row_id))
    ) as prediction
from fql_scores as s;
