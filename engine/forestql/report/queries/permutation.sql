select
    feature,
    avg(importance) as mean,
    min(importance) as least,
    max(importance) as most
from {relation}
group by feature
order by mean desc;
