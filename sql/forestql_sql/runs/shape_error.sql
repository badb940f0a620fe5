-- The error message if a table is not a long result of explain, and otherwise NULL. `row_type` is the type of its rows
-- as fql_private.run_rows gives it, since names are a constant only as part of a type.

create or replace macro fql_private.shape_error(run_name, row_type) as
'''' || run_name || ''' is ' || case
    when contains(row_type, '"fql has rank"') and contains(row_type, '"fql has sentence"')
        then 'a result of reasons. This needs one of explain.'
    when len(regexp_extract_all(row_type, '"fql has (row_key|output|feature|value|value_text|contribution)"')) = 6
        then null
    when len(regexp_extract_all(row_type, '"fql has (row_key|output|score|prediction)"')) = 4
        then 'a result of predict. This needs one of explain.'
    else 'not a long result of explain, with the columns row_key, output, feature, value, value_text and contribution.'
end;
