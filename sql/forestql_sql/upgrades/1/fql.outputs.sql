-- No model has a cutoff of its own.

select
    o.*,
    null::double as cutoff
from fql.outputs as o;
