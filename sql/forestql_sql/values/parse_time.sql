-- A date or timestamp in ISO 8601, as microseconds since 1970 in UTC. NULL for any other text. One without a time zone
-- is read as UTC, so that the session's own zone plays no part.

create or replace macro fql_private.parse_time(written) as
case
    when regexp_full_match(written, '\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?')
        then epoch_us(try_cast(written as timestamp))
    when fql_private.has_time_zone(written) then epoch_us(try_cast(written as timestamptz))
end;
