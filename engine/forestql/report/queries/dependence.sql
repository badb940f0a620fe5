select
    value,
    value_text,
    prediction
from fql.partial_dependence({model}, 'report_rows', {feature})
where output = {output}
order by value, value_text;
