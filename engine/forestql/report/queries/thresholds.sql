select
    chirality,
    low_text,
    high_text,
    condition,
    directed_share as share
from fql.threshold_histograms
where model = {model} and output = {output} and feature = {feature}
order by chirality, bin;
