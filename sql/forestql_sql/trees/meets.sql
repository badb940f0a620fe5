-- Whether an encoded value, as in fql_private.cells, meets the conditions on its feature along a path. The conditions
-- come from fql.paths or fql_private.rule_conditions. A NULL limit means that there is none.

create or replace macro fql_private.meets(value, code, low, high, allows_missing, allows_special, labels) as
case
    when code is null then coalesce(value > low, true) and coalesce(value <= high, true)
    when code = -1 then allows_missing  -- A missing value.
    when code = -2 then allows_special  -- A placeholder or an unseen label.
    else fql_private.has_label(labels, code)
end;
