-- The size of a contribution, as text. A change in a probability is in percentage points. `unit` and `pattern` are the
-- target's, and apply only on its own scale.

create or replace macro fql_private.amount(size, scale, unit, pattern) as
case
    when scale in ('probability', 'rescaled_probability')
        then fql_private.short_number(100 * size, 2) || case when round(1000 * size) = 10 then ' point' else ' points' end
    when scale in ('target', 'rescaled_target') then fql_private.with_unit(size, unit, pattern)
    else fql_private.short_number(size, 2)
end;
