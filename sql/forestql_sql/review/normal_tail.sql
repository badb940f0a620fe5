-- The chance that a standard normal number exceeds z. This is Sampford's upper bound, which is within 0.2% from z = 2 on.

create or replace macro fql_private.normal_tail(z) as
case when z > 0 then exp(-z * z / 2) / sqrt(2 * pi()) * 4 / (3 * z + sqrt(z * z + 8)) else 1 end;
