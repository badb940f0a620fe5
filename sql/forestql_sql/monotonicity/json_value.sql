-- A feature's number or label as JSON. The other arguments are from fql.features. A label stays a number or a boolean if
-- the model was fitted on those, and a time is written as text.

create or replace macro fql_private.json_value(number, label, text_labels, value_type, time_unit) as
case
    when not text_labels and regexp_full_match(lower(label), 'true|false|-?(0|[1-9]\d*)(\.\d+)?(e[-+]?\d+)?')
        then lower(label)
    when label is not null then to_json(label)::varchar
    when number is null then 'null'
    when isfinite(number) and fql_private.number_time(number, value_type, time_unit) is null
        then fql_private.number_text(number, value_type, time_unit)
    else to_json(fql_private.number_text(number, value_type, time_unit))::varchar
end;
