-- Why a parameter is not a whole number from 1 to `most`, or NULL if it is one.

create or replace macro fql_private.count_error(parameter_name, given, most) as
case
    when (given between 1 and most and given = floor(given)) is not true
        then concat(
            parameter_name, ' must be a whole number from 1 to ', most, ', not ', coalesce(given::varchar, 'NULL'), '.'
        )
end;
