select
    chirality,
    low_text,
    high_text,
    condition,
    (weight - tied_weight) / sum(weight - tied_weight) over () as share
from fql.threshold_histograms
where model = {model} and output = {output} and feature = {feature}
order by chirality, bin;
