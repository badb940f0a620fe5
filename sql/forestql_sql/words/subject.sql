-- A feature and its value, as the subject of a sentence. `number` and `label` are text, and both are NULL if the value is
-- missing. Warehouses use this too, so it is plain SQL.

create or replace macro fql_private.subject(title, number, label, is_unseen) as
case
    when is_unseen then title || ' "' || label || '", which the model has never seen,'
    when label is not null then concat(title, ' "', label, '"')
    when number is not null then concat(title, ' of ', number)
    else title || ', which is missing,'
end;
