-- The user's rows, with their key and the columns to keep once more, under names that start with "fql kept ". With no
-- key, the rows are numbered from 0. It is a query in text, since the number of columns to keep varies.
-- Grain: that of the rows.

create or replace macro fql_private.with_kept(rows, key, keep) as table
    select * from query(concat(
        'select *, ',
        coalesce(fql_private.column_named(key::varchar), 'row_number() over () - 1'), ' as "fql kept row_key"',
        list_aggregate(
            list_transform(keep, lambda name: (
                ', ' || fql_private.column_named(name) || ' as ' || fql_private.quoted_name('fql kept ' || name)
            )),
            'string_agg', ''
        ),
        ' from ', rows
    ));
