-- The error message if those options of fql.rules that do not depend on the model are invalid. NULL if they are valid.

create or replace macro fql_private.rules_error(target, depth, top, min_support, overlap) as coalesce(
    fql_private.count_error('depth', depth, 10),
    fql_private.count_error('top', top, 2000),
    case
        when not coalesce(min_support between 0 and 1, false)
            then concat('min_support must be from 0 to 1, not ', min_support, '.')
        when not coalesce(overlap > 0 and overlap <= 1, false)
            then concat('overlap must be above 0 and at most 1, not ', overlap, '.')
        when fql_private.keep_error(target, ['row_key', 'row_id']) is not null
            then concat('The target cannot be named ''', target, ''', which forestql uses itself. Rename it in the rows.')
    end
);
