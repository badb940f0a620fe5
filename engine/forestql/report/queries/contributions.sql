select
    row_key,
    feature,
    value,
    value_text,
    contribution
from {lines}
where output = {output}
order by row_key asc, abs(contribution) desc;
