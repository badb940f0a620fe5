-- A period as fql.runs records it. The session's time zone plays no part.

create or replace macro fql_private.period_text(given) as
case
    when typeof(given) = 'TIMESTAMP WITH TIME ZONE'
        then make_timestamp(fql_private.parse_time(given::varchar))::varchar || '+00'
    else given::varchar
end;
