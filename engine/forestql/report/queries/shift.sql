select
    label,
    share_before,
    share_after
from fql.stability({model}, 'earlier_rows', 'report_rows')
where feature = {feature}
order by bin;
