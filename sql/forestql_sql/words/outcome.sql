-- What a contribution on this scale adds to. `named` is the class or the target. Warehouses use this too.

create or replace macro fql_private.outcome(scale, named) as
case
    when scale in ('probability', 'rescaled_probability') then 'the chance of ' || named
    when scale in ('target', 'rescaled_target') then 'the predicted ' || named
    when scale = 'log_odds' then 'the log-odds of ' || named
    when scale = 'log' then 'the logarithm of the predicted ' || named
    when scale = 'sqrt' then 'the square root of the predicted ' || named
    when scale = 'raw' then 'the raw score of ' || named
    when scale = 'path_length' then 'the mean path length'
    else 'the score'
end;
