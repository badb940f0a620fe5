-- Whether a number is a placeholder such as -999, and so cannot be ordered among the others. Zero always can: a
-- model that is fitted on a sparse matrix may treat it as missing although the user means a real zero.

create or replace macro fql_private.stands_for_missing(number, placeholder_low, placeholder_high) as
coalesce(number between placeholder_low and placeholder_high and 0 not between placeholder_low and placeholder_high, false);
