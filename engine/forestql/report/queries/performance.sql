select
    metric,
    value
from fql.performance({model}, 'report_rows', {targets})
where output = {output};
