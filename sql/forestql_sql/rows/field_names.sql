-- The names of a struct's boolean fields, without their leading space, as fql_private.same_name gives them.

create or replace macro fql_private.field_names(whole_row) as
list_transform(
    regexp_extract_all(typeof(whole_row), '" ((?:[^"]|"")*)" BOOLEAN', 1),
    lambda name: fql_private.same_name(replace(name, '""', '"'))
);
