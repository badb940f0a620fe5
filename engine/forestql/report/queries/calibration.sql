select
    bin_prediction,
    value,
    n_rows
from fql.performance({model}, 'report_rows', {targets}, metric := 'calibration_curve')
where output = {output}
order by bin;
