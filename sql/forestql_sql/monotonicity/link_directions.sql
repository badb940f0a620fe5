-- Which way each prediction can move when one sum of trees rises: 1 for up and -1 for down. A sum that cannot move an
-- output has no row for it, and one that can move it either way has two.
-- Grain: one row per sum of trees, output and direction.

create or replace macro fql_private.link_directions(model) as table
    with recursive fql_curves as (
        select distinct
            k.step,
            k.member,
            k.output,
            sign(k.y - lag(k.y) over (partition by k.step, k.member, k.output order by k.x asc)) as direction
        from fql.link_knots as k
        where k.model = model
    ),

    -- A square rises with a number that is never negative, as when the target's square root was modelled.
    fql_tree_floors as (
        select
            s.member,
            s.output,
            v.tree,
            min(s.factor * v.value) as lowest
        from fql.link_steps as s
        inner join fql.trees as t on s.model = t.model and s.member = t.member
        inner join fql.node_values as v on t.model = v.model and t.tree = v.tree and s.output = v.output
        where s.model = model and s.step = 0 and s.function = 'plain_square'
        group by all
    ),

    fql_sum_floors as (
        select
            f.member,
            f.output,
            any_value(m.tree_weight) * sum(f.lowest) as lowest
        from fql_tree_floors as f
        inner join fql.models as m on m.model = model
        group by all
    ),

    fql_terms as (
        select
            s.step,
            s.member,
            s.output,
            case when f.lowest + s.factor * o.intercept + s.shift >= 0 then 'square' else s.function end as function,
            sign(s.factor) as factor,
            sign(s.weight) * coalesce(c.direction, 1) as weight,
            s.next_member
        from fql.link_steps as s
        inner join fql.outputs as o on s.model = o.model and s.output = o.output
        left join fql_sum_floors as f on s.step = 0 and s.member = f.member and s.output = f.output
        left join fql_curves as c on s.step = c.step and s.member = c.member and s.output = c.output and c.direction <> 0
        where s.model = model
        union all
        select
            0 as step,
            0 as member,
            o.output,
            m.link as function,
            1 as factor,
            1 as weight,
            0 as next_member
        from fql.outputs as o
        inner join fql.models as m on o.model = m.model
        where o.model = model and m.link <> 'composite'
    ),

    fql_pooled_terms as materialized (
        select
            t.*,
            o.position,
            -- Softmax and normalize share out a total, so each class loses what another gains.
            case
                when t.function in ('softmax', 'normalize') then min(o.position) over (partition by o.target)
                else o.position
            end as pool
        from fql_terms as t
        inner join fql.outputs as o on o.model = model and t.output = o.output
    ),

    fql_edges as materialized (
        select
            a.step,
            a.member,
            a.position,
            b.next_member,
            b.position as next_position,
            unnest(case when a.function = 'plain_square' then [1, -1] when a.position = b.position then [1] else [-1] end)
            * a.factor * b.weight as direction
        from fql_pooled_terms as a
        inner join fql_pooled_terms as b on a.step = b.step and a.member = b.member and a.pool = b.pool
    ),

    fql_reached as (
        select
            s.sum_position,
            0 as step,
            (s.sum_position // m.n_outputs)::integer as member,
            (s.sum_position % m.n_outputs)::integer as position,
            1 as direction
        from fql_private.sum_positions(model) as s
        inner join fql.models as m on m.model = model
        union
        select
            r.sum_position,
            r.step + 1 as step,
            e.next_member as member,
            e.next_position as position,
            (r.direction * e.direction)::integer as direction
        from fql_reached as r
        inner join fql_edges as e on r.step = e.step and r.member = e.member and r.position = e.position
    )

    select
        r.sum_position,
        r.position as output_position,
        r.direction
    from fql_reached as r
    where r.direction <> 0 and r.step > (select max(e.step) from fql_edges as e);
