-- The order in which rows are taken into a sample. It is a multiplicative hash, so that no period in the rows' order shows
-- in the sample.

create or replace macro fql_private.sample_order(row_id, n_features) as
((row_id * n_features) % 4294967296)::ubigint * 2654435761::ubigint % 4294967296::ubigint;
