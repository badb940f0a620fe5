select
    node,
    parent,
    feature,
    distance
from report_dendrogram
order by node;
