-- A score as a prediction. Softmax needs the log of the sum of exp(score) over the row's outputs.

create or replace macro fql_private.link(link, score, log_sum) as
case link
    when 'identity' then score
    when 'logistic' then exp(least(score, 0)) / (1 + exp(-abs(score)))
    when 'softmax' then exp(score - log_sum)
    when 'exp' then exp(score)
    when 'softplus' then greatest(score, 0) + ln(1 + exp(-abs(score)))
    when 'square' then score * abs(score)
end;
