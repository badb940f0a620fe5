-- The log or the logit of a probability, which is first kept at least `epsilon` away from 0 and 1.

create or replace macro fql_private.clipped_link(link, probability, epsilon) as
ln(greatest(probability, epsilon)) - case when link = 'logit' then ln(greatest(1 - probability, epsilon)) else 0 end;
