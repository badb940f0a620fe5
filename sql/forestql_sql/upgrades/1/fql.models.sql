-- How each library reads sparse matrices and arrays of integers.

select
    m.*,
    m.library = 'xgboost' as absent_is_missing,
    m.library = 'lightgbm' as rounds_integer_arrays
from fql.models as m;
