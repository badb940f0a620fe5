-- Whether a value of any type is NULL or NaN.

create or replace macro fql_private.is_missing(given) as
given is null or (typeof(given) in ('DOUBLE', 'FLOAT') and isnan(try_cast(given as double)));
