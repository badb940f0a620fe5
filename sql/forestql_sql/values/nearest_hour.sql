-- The whole hour nearest to a count of time, as a count of the same unit.

create or replace macro fql_private.nearest_hour(number, time_unit) as
round(number * fql_private.microseconds(time_unit) / 3600e6) * round(3600e6 / fql_private.microseconds(time_unit));
