select distinct
    feature,
    psi
from fql.stability({model}, 'earlier_rows', 'report_rows')
order by psi desc;
