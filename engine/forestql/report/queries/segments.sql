select
    segment,
    value,
    n_rows
from fql.performance({model}, 'report_rows', {targets}, segment := {by}, metric := {metric})
where output = {output}
order by segment;
