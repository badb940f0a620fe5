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
    with fql_lines as materialized (
        select
            *,
            false as is_after
        from fql_private.run_rows(before)
        union all
        select
            *,
            true as is_after
        from fql_private.run_rows(after)
    ),

    fql_before as (
        select * from fql_lines as l
        where not l.is_after
    ),

    fql_after as (
        select * from fql_lines as l
        where l.is_after
    ),

    fql_pairs as materialized (
        select
            coalesce(a.row_key, b.row_key) as row_key,
            coalesce(a.output, b.output) as output,
            coalesce(a.feature, b.feature) as feature,
            case when a.feature is null then b.value else a.value end as value,
            case when a.feature is null then b.value_text else a.value_text end as value_text,
            b.value <> a.value as has_two_values,
            b.contribution as contribution_before,
            a.contribution as contribution_after
        from fql_before as b
        full join fql_after as a
            on
                b.row_key = a.row_key and b.output = a.output
                and fql_private.spelling(b.row_key) is not distinct from fql_private.spelling(a.row_key)
                and fql_private.same_name(b.feature) = fql_private.same_name(a.feature)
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
        fql_private.keys_error('fql_lines', before, after, true),
        (
            select
                min(concat(
                    'Both runs must explain the same rows and outputs, but ''',
                    case when p.contribution_before is null then before else after end,
                    ''' has no baseline for row ''', p.row_key, ''' and output ''', p.output, '''.'
                ))
            from fql_pairs as p
            where p.feature = '(baseline)' and (p.contribution_before is null or p.contribution_after is null)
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
