-- The height of a curve at x, on the line between two of its knots. It is flat on either side of them.

create or replace macro fql_private.between_knots(x, low_x, high_x, low_y, high_y) as
case
    when x <= low_x then low_y
    when x >= high_x then high_y
    else low_y + (high_y - low_y) / (high_x - low_x) * (x - low_x)
end;
