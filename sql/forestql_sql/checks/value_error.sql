-- The message for a value that a model cannot take. Its code is -1 if it is missing, -2 if it is of the wrong kind, and
-- -3 if it is an unseen label.

create or replace macro fql_private.value_error(code, name, value_type, time_unit, number, written) as
'forestql: Column ''' || name || ''' ' || case code
    when -1 then 'has a missing value, which this model does not accept. Fill it in.'
    when -3
        then
            'has ''' || coalesce(written, number::varchar) || ''', '
            || 'a label that this model has not seen and does not accept.'
    when -4 then 'has ''' || coalesce(written, number::varchar) || ''', a number that this model does not accept.'
    else 'must hold ' || case
        when time_unit is not null then 'dates written like 2024-01-31'
        when value_type = 'code' and number is not null then 'category codes, which are whole numbers'
        else coalesce(fql_private.value_description(value_type), 'numbers')
    end || ', but has ''' || coalesce(written, number::varchar) || '''.'
end;
