-- Format 1 did not record a result's key, so it stays NULL. Scores that go through softmax are not log-odds.

select r.* replace (case when m.link = 'softmax' and r.scale = 'log_odds' then 'raw' else r.scale end as scale)
from fql.runs as r
left join fql.models as m on r.model_id = m.model_id;
