select
    row_key,
    feature,
    value,
    value_text,
    contribution
from {relation}
where output = {output}
order by row_key asc, abs(contribution) desc;
