-- Whether a set of labels holds a code. The optimiser may ask before a join has ruled out other features' codes.

create or replace macro fql_private.has_label(labels, code) as
case when code < bit_length(labels) then get_bit(labels, code) = 1 else false end;
