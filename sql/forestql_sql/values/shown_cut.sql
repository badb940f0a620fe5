-- The number that the text of a rule shows for a split: its threshold, rounded for reading. `time_unit` is NULL unless
-- the number is to be shown as a time, which is rounded down to the day or the second.

create or replace macro fql_private.shown_cut(boundary, threshold, is_integer, time_unit, is_daily) as
coalesce(
    fql_private.time_count(
        epoch_us(date_trunc(
            case when is_daily then 'day' else 'second' end, fql_private.number_time(boundary, 'timestamp', time_unit)
        )),
        time_unit
    ),
    case
        when is_integer then floor(boundary)
        when abs(threshold) < 1e6 then format('{:.7g}', threshold)::double
        else round(threshold, 1)
    end
);
