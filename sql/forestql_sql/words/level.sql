-- A prediction as text. `unit` and `pattern` are the target's, and apply only on its own scale.

create or replace macro fql_private.level(prediction, scale, unit, pattern) as
case
    when scale in ('probability', 'rescaled_probability') then fql_private.percent(prediction::double)
    when scale in ('target', 'rescaled_target') then fql_private.with_unit(prediction::double, unit, pattern)
    else fql_private.short_number(prediction::double, 3)
end;
