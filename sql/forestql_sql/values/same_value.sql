-- Whether two values of any type are equal, whatever the collation.

create or replace macro fql_private.same_value(one, other) as
one = other and coalesce(fql_private.spelling(one) = fql_private.spelling(other), true);
