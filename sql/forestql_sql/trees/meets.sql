-- Whether an encoded value, as in fql_private.feature_values, meets the conditions on its feature along a
-- path. The conditions come from fql.paths or fql_private.rule_conditions.
-- A NULL limit means that there is none.

create or replace macro fql_private.meets(value, code, low, high, allows_missing, allows_special, labels) as
case
    when code is null then coalesce(value > low, true) and coalesce(value <= high, true)
    when code = fql_private.missing_code() then allows_missing
    when code = fql_private.special_code() then allows_special
    else fql_private.has_label(labels, code - fql_private.first_label_code())
end;
