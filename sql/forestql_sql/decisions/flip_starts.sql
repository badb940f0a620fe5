-- The changes that an option with several may start with: all but its dearest. The last change costs at least as much as
-- any of these, so no option from a start can cost less than its `floor`. Where a row has too many starts, not all are
-- `is_tried`, and of the rest only the lowest floors are listed. `origins` names the rows' own values with the features'
-- terms, as in fql.flips, and `tried` names a result of fql_private.flip_values.
-- Grain: one row per input row and start.

create or replace macro fql_private.flip_starts(origins, tried, max_changes) as table
    with fql_priced as (
        select
            o.row_id,
            { 'value_index': t.value_index, 'position': t.position, 'value': t.value, 'text': t.value_text, 'code': t.code }
                as change,
            fql_private.change_cost(o.origin, t.value, t.span, o.weight, o.direction) as cost
        from query_table(origins) as o
        inner join query_table(tried) as t on o.position = t.position
        where
            max_changes > 1
            and case
                when t.value > o.origin then t.is_first when t.value < o.origin then t.is_last else o.origin is null
            end
    ),

    fql_one_change as materialized (
        select
            p.*,
            row_number() over (partition by p.row_id order by p.cost asc, p.change.value_index asc) as rank,
            count(*) over (partition by p.row_id) as n_starts
        from fql_priced as p
        where p.cost is not null
    ),

    fql_kept as materialized (
        select * from fql_one_change as c
        where max_changes > 2 and fql_private.is_kept_start(c.rank, c.n_starts)
    ),

    fql_two_changes as (
        select
            a.row_id,
            [a.change, b.change] as changes,
            a.cost + b.cost as cost,
            a.cost + 2 * b.cost as floor,
            row_number() over (partition by a.row_id order by a.cost + 2 * b.cost asc, a.rank asc, b.rank asc) as rank,
            count(*) over (partition by a.row_id) as n_starts
        from fql_kept as a
        inner join fql_kept as b on a.row_id = b.row_id and a.rank < b.rank and a.change.position <> b.change.position
    )

    select
        s.row_id,
        s.changes,
        s.cost,
        s.floor,
        fql_private.is_kept_start(s.rank, s.n_starts) as is_tried
    from (
        select
            c.* exclude (change),
            [c.change] as changes,
            2 * c.cost as floor
        from fql_one_change as c
        union all by name
        select * from fql_two_changes
    ) as s
    where s.rank <= 130 or fql_private.is_kept_start(s.rank, s.n_starts);
