-- What it costs to change a feature from `origin`, which is NULL for a label or a missing value. NULL if the change goes
-- against the feature's direction. The last three arguments are from fql_private.flip_values and fql_private.flip_terms.

create or replace macro fql_private.change_cost(origin, new_value, span, weight, direction) as
case
    when sign(new_value - origin) = -direction and direction <> 0 then null
    when isfinite(new_value - origin) then weight * (abs(new_value - origin) / span)
    else weight
end;
