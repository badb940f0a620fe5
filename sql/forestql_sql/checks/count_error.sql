-- Why a parameter is not a whole number from 1 to `maximum`, or NULL if it is one.

create or replace macro fql_private.count_error(parameter_name, given, maximum) as
case
    when (given between 1 and maximum and given = floor(given)) is not true
        then concat(
            parameter_name, ' must be a whole number from 1 to ', maximum, ', not ', coalesce(given::varchar, 'NULL'), '.'
        )
end;
