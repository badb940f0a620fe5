-- Why a target's text cannot be used, or NULL if it can or is missing. `labels` lists the classes, and is NULL in
-- regression.

create or replace macro fql_private.target_error(written, labels) as
case
    when written is null or fql_private.class_of(written, labels) is not null then null
    when isnan(fql_private.label_number(written)) then null
    when labels is not null
        then concat('The target has ''', written, ''', which is not one of the classes ', labels::varchar, '.')
    when isfinite(fql_private.label_number(written)) is not true
        then concat('The target must hold numbers, but has ''', written, '''.')
end;
