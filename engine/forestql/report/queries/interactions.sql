select
    feature,
    other_feature,
    contrast
from fql.interactions
where model = {model}
order by contrast desc;
