-- The log or the logit of a probability, which is first kept at least `epsilon` away from 0 and 1. Within 1e-13 of
-- them, it differs only by the order of adding up, which the logarithm would magnify.

create or replace macro fql_private.clipped_link(link, probability, epsilon) as
ln(case when probability > greatest(epsilon, 1e-13) then probability else epsilon end) - case
    when link = 'logit' then ln(case when 1 - probability > greatest(epsilon, 1e-13) then 1 - probability else epsilon end)
    else 0
end;
