-- A column's name as it is matched: letter case and outer spaces do not count, and a space equals an
-- underscore, which is how LightGBM stores it.

create or replace macro fql_private.same_name(name) as replace(lower(trim(name)), ' ', '_');
