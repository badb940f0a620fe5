-- Up to `n_wanted` rules that are weak for separate reasons. The best is taken, and any rule that owes half of its excess
-- loss to the rows that it shares with that one is dropped. Then the best of the rest is taken, and so on. `candidates`
-- names a relation with node_id, priority, the columns of fql_private.rule_rows, and the excess loss of the rule's rows and
-- of the others.
-- Grain: one row per rule that is taken.

create or replace macro fql_private.separate_rules(candidates, n_wanted) as table
    with recursive fql_turns as (
        select
            1 as turn,
            c.*
        from query_table(candidates) as c
        union all
        select t.* exclude (best) replace (t.turn + 1 as turn)
        from (
            select
                rest.*,
                arg_min(rest, rest.priority) over () as best
            from fql_turns as rest
        ) as t
        where
            t.turn < n_wanted and t.node_id <> t.best['node_id']
            and t.excess / 2 > t.best['others_excess'] + (t.best['excess'] - t.best['others_excess'])
            * bit_count(t.selected & t.best['selected']) / greatest(t.size, 1)
    )

    select arg_min(t.node_id, t.priority) as node_id
    from fql_turns as t
    group by t.turn;
