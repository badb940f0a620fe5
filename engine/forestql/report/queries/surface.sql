select
    value,
    value_text,
    other_value,
    other_value_text,
    prediction
from {relation}
where output = {output};
