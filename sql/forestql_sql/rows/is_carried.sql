-- Whether a column goes from step to step unchanged: the key, its spelling, or one that the caller asked to keep.
-- Every step groups by all of these, which lets DuckDB apply a filter on them before the trees are walked.

create or replace macro fql_private.is_carried(name) as name = 'fql_spelling' or not starts_with(name, 'fql_');
