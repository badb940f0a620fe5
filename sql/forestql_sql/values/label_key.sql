-- The key by which a label is matched. Every spelling of a value has the same key, so the date 2024-01-01 matches the
-- timestamp 2024-01-01 00:00:00, and (0, 30] matches (0.0, 30.0]. NULL if the text is not a value of that type.

create or replace macro fql_private.label_key(written, value_type) as
case value_type
    when 'timestamp'
        then case when not fql_private.has_time_zone(written) then fql_private.parse_time(written)::varchar end
    when 'timestamptz'
        then case when fql_private.has_time_zone(written) then fql_private.parse_time(written)::varchar end
    when 'period'
        then case when regexp_full_match(written, '\d{4}(-\d\d|Q[1-4]|-\d\d-\d\d/\d{4}-\d\d-\d\d)') then written end
    when 'duration' then epoch(try_cast(replace(written, '+', '') as interval))::varchar
    when 'interval'
        then
            case
                when regexp_full_match(written, '[(\[][^,]+,[^,]+[)\]]')
                    then
                        left(written, 1) || try_cast(regexp_extract(written, '^.([^,]+)', 1) as double)
                        || ',' || try_cast(regexp_extract(written, ',(.+).$', 1) as double) || right(written, 1)
            end
    else written
end;
