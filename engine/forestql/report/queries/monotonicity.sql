select
    feature,
    verdict,
    share_reversed,
    rise,
    fall
from fql.monotonicity({model}, features := {features}, rows := 'report_rows')
where output = {output};
