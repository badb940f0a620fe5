-- The codes that go right at a split on a number, as fql.walk_splits lists them.

create or replace macro fql_private.right_codes(missing_side, placeholder_side) as
concat(',', case when missing_side = 'right' then '0,' end, case when placeholder_side = 'right' then '1,' end);
