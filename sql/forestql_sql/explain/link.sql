-- A score as a prediction. For softmax, first subtract fql_private.log_sum_exp of the row's scores.

create or replace macro fql_private.link(link, score) as
case link
    when 'identity' then score
    when 'logistic' then exp(least(score, 0)) / (1 + exp(-abs(score)))
    when 'softmax' then exp(score)
    when 'exp' then exp(score)
    when 'softplus' then greatest(score, 0) + ln(1 + exp(-abs(score)))
    when 'square' then score * abs(score)
    when 'plain_square' then score * score
end;
