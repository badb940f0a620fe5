-- The class that a target's text stands for: the one of `labels` with that text, or else with that number, so that 1,
-- 1.0 and true agree. NULL if there is none.

create or replace macro fql_private.class_of(written, labels) as
case
    when list_contains(labels, written) then written
    else list_filter(labels, lambda label: fql_private.label_number(label) = fql_private.label_number(written))[1]
end;
