-- What to sort periods by before their own values. Text such as "Feb 2024", "Q1 2024" or "2024-9" sorts by its year, the
-- month that it names, and then its other numbers. NULL for a period of any other type.

create or replace macro fql_private.period_order(given) as
case
    when fql_private.is_text_type(typeof(given))
        then
            [
                coalesce(try_cast(regexp_extract(given::varchar, '(?:^|\D)(\d{4})(?:\D|$)', 1) as bigint), 0),
                coalesce(list_position(
                    ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'],
                    left(regexp_extract(lower(given::varchar), '[a-z]+'), 3)
                ), 0)
            ] || list_transform(regexp_extract_all(given::varchar, '\d+'), lambda digits: try_cast(digits as bigint))
end;
