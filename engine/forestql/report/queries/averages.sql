select
    feature,
    mean_abs,
    mean
from {relation}
where output = {output}
order by mean_abs desc;
