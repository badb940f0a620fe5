select
    label,
    contribution,
    end_value
from fql.waterfall('report_why', top := {top})
where output = {output}
order by step;
