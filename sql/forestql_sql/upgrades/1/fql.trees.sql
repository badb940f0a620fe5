-- Every model has one member.

select
    t.*,
    0 as member
from fql.trees as t;
