-- A list of at most about 1,000 evenly spaced days from low to high, which count time in a feature's time_unit.

create or replace macro fql_private.whole_days(low, high, time_unit) as
list_transform(
    range(
        ceil(low / fql_private.time_count(86400e6, time_unit))::bigint,
        floor(high / fql_private.time_count(86400e6, time_unit))::bigint + 1,
        1 + floor((high - low) / fql_private.time_count(86400e9, time_unit))::bigint
    ),
    lambda day: fql_private.time_count(86400e6 * day, time_unit)
);
