-- Why each row's score differs between two models. Features are aligned by name, and one that a model lacks
-- contributes 0 there. A row's changes, with that of the baseline, add up to the change in its score.
-- Grain: one row for each row, output and feature of either model, and one more whose feature is (baseline).
-- Parameters:
--   before: The name of the first model's stored explain result, or of a view over one or over fql.explain.
--   after: The same for the second model, on the same rows, by the same method and on the same scale.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   feature: The column, or (baseline).
--   value: The row's number. NULL for a gap or a category.
--   value_text: The row's label. NULL for a gap or a number.
--   contribution_before: How far the feature moved the first model's score.
--   contribution_after: How far it moved the second model's.
--   change: The second less the first.

create or replace macro fql.compare_rows(before, after) as table
    with fql_lines as not materialized (
        select
            *,
            false as is_after
        from fql_private.run_lines(before)
        union all
        select
            *,
            true as is_after
        from fql_private.run_lines(after)
    ),

    fql_pairs as materialized (
        select
            l.row_key,
            l.output,
            max_by(l.feature, l.is_after) as feature,
            arg_max_null(l.value, l.is_after) as value,
            arg_max_null(l.value_text, l.is_after) as value_text,
            min(l.value) < max(l.value) as has_two_values,
            count(*) filter (where not l.is_after) as n_before,
            count(*) filter (where l.is_after) as n_after,
            any_value(l.contribution) filter (where not l.is_after) as contribution_before,
            any_value(l.contribution) filter (where l.is_after) as contribution_after
        from fql_lines as l
        group by l.row_key, fql_private.spelling(l.row_key), l.output, fql_private.same_name(l.feature)
    ),

    fql_counts as materialized (
        select
            case when side.is_after then after else before end as run,
            p.output,
            min(p.feature) as feature,
            sum(case when side.is_after then p.n_after else p.n_before end) as n_rows,
            count(p.row_key) as n_keys,
            sum(hash(p.row_key)) as checksum
        from fql_pairs as p
        cross join (values (false), (true)) as side (is_after)
        where case when side.is_after then p.n_after else p.n_before end > 0
        group by side.is_after, p.output, fql_private.same_name(p.feature)
    ),

    fql_unpaired as (
        select
            p.row_key,
            p.output,
            case when max(p.n_before) = 0 then before else after end as run
        from fql_pairs as p
        group by p.row_key, fql_private.spelling(p.row_key), p.output
        having max(p.n_before) = 0 or max(p.n_after) = 0
    )

    select
        p.row_key,
        p.output,
        p.feature,
        p.value,
        p.value_text,
        coalesce(p.contribution_before, 0) as contribution_before,
        coalesce(p.contribution_after, 0) as contribution_after,
        coalesce(p.contribution_after, 0) - coalesce(p.contribution_before, 0) as change
    from fql_pairs as p
    union all by name
    select * from fql_private.runs_guard(before, after, 2, coalesce(
        fql_private.repeats_fault('fql_counts'),
        (
            select
                min(concat(
                    'Both runs must explain the same rows and outputs, but ''', u.run, ''' lacks row ''', u.row_key,
                    ''' and output ''', u.output, '''.'
                ))
            from fql_unpaired as u
        ),
        fql_private.coverage_fault('fql_counts'),
        (
            select 'Only one of the runs has its (baseline) rows. Keep them in both.'
            from fql_counts as c
            where c.feature = '(baseline)'
            having count(*) = count(distinct c.output) and count(*) > 0
        )
    ), if_positional := (
        select
            min(concat(
                'A run with no key has each row''s position as its row_key, and row ', p.row_key, ' is not the same ',
                'row in both runs: its ''', p.feature, ''' differs. Explain the rows again with a key column.'
            ))
        from fql_pairs as p
        where p.has_two_values
    ));
