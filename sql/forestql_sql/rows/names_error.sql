-- Why a table does not have each of some columns exactly once, or NULL if it does. `wanted` lists their names, and
-- `present` the table's columns as fql_private.same_name gives them. `key` is named as such in the message, and NULL
-- is passed over.

create or replace macro fql_private.names_error(present, wanted, key) as
case
    -- Looking at each name in turn takes long for thousands of them.
    when
        list_unique(present) < len(present)
        or not list_has_all(present, list_transform(wanted, lambda name: fql_private.same_name(name)))
        then
            list_aggregate(
                list_filter(
                    list_transform(wanted, lambda name: (
                        'The rows have ' || case
                            when not list_contains(present, fql_private.same_name(name)) then 'no'
                            when list_contains(
                                present[list_position(present, fql_private.same_name(name)) + 1:],
                                fql_private.same_name(name)
                            ) then 'more than one'
                        end || case when name = key then ' key column ''' else ' column ''' end || name || '''.'
                    )),
                    lambda sentence: sentence is not null
                )[:5],
                'string_agg', ' '
            )
end;
