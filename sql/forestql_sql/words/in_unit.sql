-- A number as text with this many significant digits, in the unit or the format of fql.annotations. A format that does
-- not work is passed over.

create or replace macro fql_private.in_unit(number, unit, pattern, digits) as
coalesce(
    case when pattern is not null then try(format(pattern, number)) end,
    case
        when unit = '%' then fql_private.short_number(100 * number, digits - 1) || '%'
        when regexp_full_match(unit, '[A-Z]{0,2}\p{Sc}')
            then
                case when number < 0 then '-' else '' end || unit || case
                    when abs(number) < 100 and number <> trunc(number) then format('{:.2f}', abs(number))
                    else fql_private.short_number(abs(number), digits)
                end
        else fql_private.short_number(number, digits) || coalesce(' ' || unit, '')
    end
);
