-- The logarithm of the sum of exp(score) over a list of scores, with no overflow. Softmax divides by that sum.

create or replace macro fql_private.log_sum_exp(scores) as
list_max(scores) + ln(list_sum(list_transform(scores, lambda score: exp(score - list_max(scores)))));
