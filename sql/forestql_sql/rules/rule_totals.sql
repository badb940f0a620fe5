-- How many rows each rule selects, how many of those have a known outcome, and the sum of their outcomes. `rules` names a
-- result of fql_private.strongest_rules, and `outcomes` the fql_private.outcomes of the rows that `encoded` names.
-- Grain: one row per rule that selects any row.

create or replace macro fql_private.rule_totals(rules, encoded, outcomes) as table
    with fql_limits as (
        select
            unnest(list_transform(r.conditions, lambda k: k['position'])) as position,
            unnest(list_transform(r.conditions, lambda k: [k['low'], k['high'], 'inf'::double])) as cuts
        from query_table(rules) as r
    ),

    fql_feature_cuts as (
        select
            l.position + 1 as feature_index,
            list_sort(list_distinct(flatten(list(l.cuts))), 'asc') as cuts
        from fql_limits as l
        group by l.position
    ),

    fql_used as materialized (
        select
            list(c.feature_index order by c.feature_index asc) as indexes,
            list(c.cuts order by c.feature_index asc) as cuts
        from fql_feature_cuts as c
    ),

    -- Raising a number to the next cut changes no rule's answer, and leaves far fewer distinct rows to test.
    fql_distinct_rows as (
        select
            list_select(e.fql_codes, u.indexes) as codes,
            list_transform(list_select(e.fql_numbers, u.indexes), lambda number, i: (
                list_filter(u.cuts[i], lambda cut: cut >= number)[1]  -- noqa: LT01
            )) as numbers,
            count(*) as n_rows,
            count(o.outcome) as n_known,
            sum(o.outcome) as outcome
        from query_table(encoded) as e
        inner join query_table(outcomes) as o on e.row_id = o.row_id
        cross join fql_used as u
        group by all
    ),

    fql_tests as materialized (
        select
            r.node_id,
            r.conditions,
            list_transform(r.conditions, lambda k: list_position(u.indexes, k['position'] + 1)) as indexes
        from query_table(rules) as r
        cross join fql_used as u
    )

    select
        t.node_id,
        sum(d.n_rows) as n_rows,
        sum(d.n_known) as n_known,
        sum(d.outcome) as outcome
    from fql_distinct_rows as d
    cross join fql_tests as t
    where
        not list_contains(
            list_transform(t.conditions, lambda k, i: fql_private.meets(  -- noqa: LT01,LT02
                d.numbers[t.indexes[i]], d.codes[t.indexes[i]],
                k['low'], k['high'], k['allows_missing'], k['allows_special'], k['labels']
            )),  -- noqa: LT02
            false
        )
    group by t.node_id;
