-- The split rule: whether a cell's value and code go left at a line of fql_private.steps.

create or replace macro fql_private.goes_left(value, code, boundary, gap_goes_left, special_goes_left, left_labels) as
case
    when code is null then value <= boundary
    when code = -1 then gap_goes_left
    when code = -2 then special_goes_left
    else get_bit(left_labels, code) = 1
end;
