-- How each library reads sparse matrices and arrays of integers. Scores that go through softmax are not log-odds.

select
    m.* replace (case when m.link = 'softmax' then 'raw' else m.scale end as scale),
    m.library = 'xgboost' as absent_is_missing,
    m.library = 'lightgbm' as rounds_integer_arrays
from fql.models as m;
