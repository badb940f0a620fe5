-- The time, in UTC, that a feature's number stands for. NULL if the feature does not count time, or if the number is
-- outside the years 1 to 9999.

create or replace macro fql_private.number_time(number, value_type, time_unit) as
case
    when
        value_type in ('timestamp', 'timestamptz')
        and number::double * fql_private.microseconds(time_unit) between -62135596800e6 and 253402300799e6
        then make_timestamp(try_cast(number::double * fql_private.microseconds(time_unit) as bigint))
end;
