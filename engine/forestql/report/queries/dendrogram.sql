select
    node,
    parent,
    feature,
    distance
from {relation}
order by node;
