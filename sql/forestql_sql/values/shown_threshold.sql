-- The number that stands for a threshold in text. A library that computes in float32 moves a time by a few minutes,
-- so there a cut that close to a whole hour is shown at the hour.

create or replace macro fql_private.shown_threshold(threshold, boundary, value_type, time_unit) as
case
    when
        value_type in ('timestamp', 'timestamptz')
        and abs(boundary - fql_private.nearest_hour(boundary, time_unit)) <= abs(boundary) * 1.2e-7
        and (
            try_cast(boundary as float) <> try_cast(nextafter(boundary, 'inf'::double) as float)
            or abs(threshold - boundary) > abs(boundary) * 1e-12
        )
        then fql_private.nearest_hour(boundary, time_unit)
    else fql_private.rounded_number(threshold, value_type, time_unit)
end;
