select
    feature,
    mean_abs,
    mean
from {lines}
where output = {output}
order by mean_abs desc;
