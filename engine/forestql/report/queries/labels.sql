select
    label,
    towards / sum(towards + away) over () as raises,
    away / sum(towards + away) over () as lowers
from fql.label_histograms
where model = {model} and output = {output} and feature = {feature}
order by net desc;
