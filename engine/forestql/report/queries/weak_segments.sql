select
    rule,
    n_rows,
    loss_ratio,
    mean_prediction,
    target_mean
from fql.weak_segments({model}, 'report_rows', {target}, top := {top}, output := {output})
order by rank;
