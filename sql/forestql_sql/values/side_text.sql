-- The values on one side of a cut, such as '>= 4'. `side` is greater or less_equal, and `shown` is from
-- fql_private.shown_threshold. The boundary decides which side gets the shown number itself.

create or replace macro fql_private.side_text(side, shown, boundary, value_type, time_unit) as
case
    when side = 'greater' then case when shown > boundary then '>= ' else '> ' end
    when side = 'less_equal' then case when shown > boundary then '< ' else '<= ' end
end || fql_private.number_text(shown, value_type, time_unit);
