-- The user's rows with two more columns. "fql truths" is a list of the target's columns.
-- "fql segment" is the column to group by, or a struct of them if there are several. `rows` is a plain name, and the
-- other two are lists of names. It is a query in text, since the number of columns varies.
-- Grain: that of the rows.

create or replace macro fql_private.with_truths(rows, targets, segments) as table
    select * from query(format(
        'select *, [{}] as "fql truths", {} as "fql segment" from (select *, {} from {})',
        list_aggregate(list_transform(targets, lambda name, i: (  -- noqa: LT01,LT02
            format('"fql {}"{}', i, case when len(targets) > 1 then '::varchar' else '' end)
        )), 'string_agg'),  -- noqa: LT02
        case coalesce(len(segments), 0)
            when 0 then 'null::varchar'
            when 1 then format('"fql {}"', len(targets) + 1)
            else '{' || list_aggregate(list_transform(segments, lambda name, i: (  -- noqa: LT01,LT02
                format('{}: "fql {}"', fql_private.quoted_name(name), len(targets) + i)
            )), 'string_agg') || '}'  -- noqa: LT02
        end,
        list_aggregate(list_transform(list_concat(targets, segments), lambda name, i: (  -- noqa: LT01,LT02
            format(
                'case when not fql_private.is_missing({0}) then {0} end as "fql {1}"', fql_private.column_named(name), i
            )
        )), 'string_agg'),  -- noqa: LT02
        rows
    ));
