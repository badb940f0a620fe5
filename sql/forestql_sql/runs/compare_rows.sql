-- Why each row's score differs between two models. Features are matched by name, and a feature that a model does not
-- have contributes 0 in that model. A row's changes, including the baseline's, add up to the change in its score.
-- If each run has one output, the two are matched whatever their names, such as yes and 1.
-- Grain: one row per input row, period, output and feature of either model, plus a row whose feature is (baseline).
-- Parameters:
--   before: The name of the first model's explain result: a table, a view, a CTE or a Parquet path.
--   after: The name of the second model's result. It must cover the same rows, with the same method and scale.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   feature: The name of the feature, or (baseline).
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   value_text: The feature's label, or its date. NULL if it is missing or is any other number.
--   contribution_before: The feature's contribution in the first model.
--   contribution_after: The feature's contribution in the second model.
--   change: `contribution_after - contribution_before`.
--   period: The row's period. NULL if the runs have none.

create or replace macro fql.compare_rows(before, after) as table
    with fql_explained as (
        select
            *,
            null as segment
        from fql_private.two_runs(before, after)
    ),

    fql_again as (
        select * from fql_private.two_runs(before, after)
    ),

    fql_means as materialized (
        select * from fql_private.run_means('fql_explained')
    ),

    fql_origins as materialized (
        select * from fql_private.origins('fql_means', before, after)
    ),

    fql_renaming as materialized (
        select
            min(m.output) filter (where not m.is_after) as first_name,
            min(m.output) filter (where m.is_after) as second_name
        from fql_means as m
        having count(distinct row(m.is_after, m.output)) = 2 and first_name <> second_name
    ),

    fql_second as (
        select * replace (coalesce((select r.first_name from fql_renaming as r), l.output) as output)
        from fql_private.run_rows(after) as l
    ),

    fql_pairs as materialized (
        select
            coalesce(a.row_key, b.row_key) as row_key,
            coalesce(a.period, b.period) as period,
            coalesce(a.output, b.output) as output,
            coalesce(a.feature, b.feature) as feature,
            case when a.feature is null then b.value else a.value end as value,
            case when a.feature is null then b.value_text else a.value_text end as value_text,
            b.value <> a.value as has_two_values,
            b.contribution as contribution_before,
            a.contribution as contribution_after
        from fql_private.run_rows(before) as b
        full join fql_second as a
            on
                b.row_key = a.row_key
                -- One 64-bit key joins twice as fast as the columns do.
                and hash(b.part, b.output, fql_private.same_name(b.feature), fql_private.spelling(b.row_key))
                = hash(a.part, a.output, fql_private.same_name(a.feature), fql_private.spelling(a.row_key))
    )

    select
        p.row_key,
        p.output,
        p.feature,
        p.value,
        p.value_text,
        coalesce(p.contribution_before, 0) as contribution_before,
        coalesce(p.contribution_after, 0) as contribution_after,
        coalesce(p.contribution_after, 0) - coalesce(p.contribution_before, 0) as change,
        p.period
    from fql_pairs as p
    union all by name
    select * from fql_private.guard(coalesce(
        fql_private.origins_error('fql_origins'),
        (
            select
                min(concat(
                    'A run with no key has each row''s position as its row_key, and row ', p.row_key, ' is not the same ',
                    'row in both runs: its ''', p.feature, ''' differs. Explain the rows again with a key column.'
                ))
            from fql_pairs as p
            where p.has_two_values
            having fql_private.is_positional('fql_means', 'fql_origins')
        ),
        fql_private.keys_error('fql_means', 'fql_again', before, after),
        (
            select
                min(concat(
                    'Both runs must explain the same rows and outputs, but ''',
                    case when p.contribution_before is null then before else after end,
                    ''' has no baseline for row ''', p.row_key, ''' and output ''', p.output, '''.'
                ))
            from fql_pairs as p
            where p.feature = '(baseline)' and (p.contribution_before is null or p.contribution_after is null)
        ),
        (
            select fql_private.opposite_error(corr(s.one, s.other), any_value(s.first_name), any_value(s.second_name))
            from (
                select
                    r.*,
                    sum(p.contribution_before) as one,
                    sum(p.contribution_after) as other
                from fql_renaming as r
                cross join fql_pairs as p
                group by r.first_name, r.second_name, p.row_key, p.period
            ) as s
        )
    ));
