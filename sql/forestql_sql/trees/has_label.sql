-- Whether a set of labels contains a code. The code may be out of range, because the optimiser can evaluate this before
-- a join has removed the codes of other features.

create or replace macro fql_private.has_label(labels, code) as
case when code < bit_length(labels) then get_bit(labels, code) = 1 else false end;
