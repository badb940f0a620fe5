-- A relation with one more column: a window function over each row's part of it, or over each value of the column
-- `within` there. The window names the columns in the list `keep`, so that a filter on them can pass through it, and
-- since their number varies this is a query in text.
-- Grain: that of the relation.

create or replace macro fql_private.over_row(source, keep, within, aggregate, name) as table
    select * from query(format(
        'select *, {} over (partition by {}) as {} from {}',
        aggregate,
        list_aggregate(
            list_transform(
                list_concat(['row_key', 'fql_spelling', within], keep), lambda each: fql_private.quoted_name(each)
            ),
            'string_agg'
        ),
        name,
        source
    ));
