-- What a column of labels with this value_type must hold, for messages. NULL if it may hold any text or number.

create or replace macro fql_private.value_description(value_type) as
case value_type
    when 'timestamp' then 'dates written like 2024-01-31, with no time zone'
    when 'timestamptz' then 'timestamps with a time zone'
    when 'period' then 'periods written like 2024-01 or 2024Q1'
    when 'duration' then 'durations'
    when 'interval' then 'bands written like (0, 30]'
end;
