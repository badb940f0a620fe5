select
    feature,
    verdict,
    share_reversed,
    rise,
    fall
from fql.monotonicity({model}, features := {features}, rows := {rows})
where output = {output};
