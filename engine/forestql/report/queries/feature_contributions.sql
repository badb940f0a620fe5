select
    row_key,
    value,
    value_text,
    contribution
from {lines}
where output = {output} and feature = {feature}
order by value, value_text;
