-- Whether a text is an ISO 8601 timestamp with a time zone.

create or replace macro fql_private.has_time_zone(written) as
regexp_full_match(written, '\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?(Z| UTC|[+-]\d\d(:?\d\d){0,2})');
