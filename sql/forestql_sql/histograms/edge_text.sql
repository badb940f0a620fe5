-- A bin's edge as text, in just enough detail to tell it from an edge that is `width` away. A number keeps two
-- significant digits of the width. A time is cut off after the day, the minute or the second.

create or replace macro fql_private.edge_text(edge, width, value_type, time_unit) as
coalesce(
    left(
        strftime(fql_private.number_time(edge, value_type, time_unit), '%Y-%m-%d %H:%M:%S.%f'),
        case
            when width * fql_private.microseconds(time_unit) >= 86400e6 then 10
            when width * fql_private.microseconds(time_unit) >= 60e6 then 16
            when width * fql_private.microseconds(time_unit) >= 1e6 then 19
            else 26
        end
    ),
    -- Adding zero turns -0 into 0.
    regexp_replace(
        (format('{:.15g}', round(edge, try_cast(1 - floor(log10(nullif(width, 0))) as integer)))::double + 0)::varchar,
        '[.]0$',
        ''
    )
);
