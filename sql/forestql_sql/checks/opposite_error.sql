-- The error message if two outputs with different names were matched, but their scores run in opposite directions.

create or replace macro fql_private.opposite_error(correlation, first_name, second_name) as
case
    when correlation < 0
        then concat(
            'The class ''', first_name, ''' of one model seems to be the opposite of ''', second_name,
            ''' of the other, since their scores run against each other. Add one of them again, with positive= naming ',
            'its other class.'
        )
end;
