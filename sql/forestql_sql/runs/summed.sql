-- The pushes of fql_private.gathered, with those of each group added into its strongest, and sorted again. They must be
-- sorted already, and the list `groups` gives each one's group.

create or replace macro fql_private.summed(pushes, groups) as
list_sort(
    list_transform(
        list_transform(
            list_distinct(groups),
            lambda name: list_filter(pushes, lambda push, i: groups[i] = name)  -- noqa: LT01
        ),
        lambda members: struct_update(  -- noqa: LT01
            members[1],
            weakness := list_sum(list_transform(members, lambda push: push.weakness)),
            contribution := list_sum(list_transform(members, lambda push: push.contribution)),
            is_summed := len(list_filter(members, lambda push: push.contribution <> 0)) > 1
        )
    ),
    'asc'
);
