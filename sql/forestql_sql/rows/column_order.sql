-- For each of the names `wanted`, its place among those of a table's columns, `present`, that are wanted.

create or replace macro fql_private.column_order(present, wanted) as
list_transform(
    [list_filter(present, lambda name: list_contains(wanted, name))],
    lambda found: list_transform(wanted, lambda name: list_position(found, name))
)[1];
