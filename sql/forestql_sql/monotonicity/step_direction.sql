-- 1 if a leaf's value is above another's, -1 if it is below, and 0 if they differ only by rounding.

create or replace macro fql_private.step_direction(value_before, value_after) as
case when abs(value_after - value_before) > 1e-14 * abs(value_before) then sign(value_after - value_before) else 0 end;
