-- A column's name as it is matched: letter case and outer spaces do not count.

create or replace macro fql_private.same_name(name) as lower(trim(name));
