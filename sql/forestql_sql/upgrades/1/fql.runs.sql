-- Format 1 did not record a result's key, so it stays NULL.

select r.* from fql.runs as r;
