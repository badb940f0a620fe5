select
    feature,
    condition,
    sum(gain) as gain
from fql.splits
where model = {model} and output = {output} and feature in {features} and condition is not null
group by feature, condition
qualify row_number() over (partition by feature order by sum(gain) desc) <= 3
union all
select
    feature,
    label,
    net
from fql.label_histograms
where model = {model} and output = {output} and feature in {features}
qualify row_number() over (partition by feature order by net desc) <= 3
order by feature asc, gain desc;
