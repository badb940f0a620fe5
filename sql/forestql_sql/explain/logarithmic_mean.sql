-- The logarithmic mean of two numbers, given their logarithms. Where they are close, the difference of the two would
-- lose its digits, so a series is used.

create or replace macro fql_private.logarithmic_mean(one, other) as
case
    when abs(one - other) < 1e-3 then exp((one + other) / 2) * (1 + (one - other) ** 2 / 24)
    else (exp(one) - exp(other)) / (one - other)
end;
