-- A column name, normalised for matching. Letter case and surrounding spaces are ignored, and a space equals an
-- underscore, which is how LightGBM stores it.

create or replace macro fql_private.same_name(name) as replace(lower(trim(name)), ' ', '_');
