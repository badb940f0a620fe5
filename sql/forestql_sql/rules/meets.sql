-- Whether a line of fql_private.cells meets a line of fql_private.rule_conditions.

create or replace macro fql_private.meets(value, code, low, high, allows_missing, allows_special, labels) as
case
    when code is null then coalesce(value > low, true) and coalesce(value <= high, true)
    when code = -1 then allows_missing
    when code = -2 then allows_special
    else fql_private.has_label(labels, code)
end;
