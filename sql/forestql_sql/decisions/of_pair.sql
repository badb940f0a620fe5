-- One model's own part of an option, as text. The option is one value for both models, or a list with one for each.

create or replace macro fql_private.of_pair(given, side) as
case
    when not ends_with(typeof(given), ']') then given::varchar
    when len(try_cast(given::varchar as varchar[])) = 2 then try_cast(given::varchar as varchar[])[side]
    else error('forestql: Give one value for both models, or a list of two, not ' || given::varchar || '.')
end;
