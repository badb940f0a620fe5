-- Why a list of names cannot be kept beside a result's own columns, or NULL if it can.

create or replace macro fql_private.keep_error(keep, own_columns) as
'keep names ''' || list_transform(
    [fql_private.name_list(keep)],
    lambda names: list_filter(  -- noqa: LT01
        names,
        lambda name, i: (  -- noqa: LT01
            list_contains(own_columns, fql_private.same_name(name))
            or regexp_matches(name, '(?i)^fql[ _]')
            or list_position(list_transform(names, lambda other: lower(other)), lower(name)) < i
        )
    )
)[1][1] || ''', which the result has already. Rename it in the rows.';
