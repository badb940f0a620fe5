select
    feature,
    importance,
    n_splits
from fql.split_stats
where model = {model}
order by importance desc;
