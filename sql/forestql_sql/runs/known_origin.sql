-- What produced a row: its own `origin`, or else what `stored`, its table's fql_private.run_record, says.

create or replace macro fql_private.known_origin(origin, stored) as
case
    when fql_private.is_origin(origin['model_id'], origin['method'], origin['scale']) then origin
    else { 'model': stored['model'], 'model_id': stored['model_id'], 'method': stored['method'], 'scale': stored['scale'] }
end;
