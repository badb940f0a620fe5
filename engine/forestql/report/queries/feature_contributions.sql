select
    row_key,
    value,
    value_text,
    contribution
from {relation}
where output = {output} and feature = {feature}
order by value, value_text;
