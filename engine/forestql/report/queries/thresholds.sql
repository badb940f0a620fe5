select
    chirality,
    bin_label,
    condition,
    is_imputed_cut,
    directed_share as share
from fql.threshold_histograms
where model = {model} and output = {output} and feature = {feature}
order by chirality, bin;
