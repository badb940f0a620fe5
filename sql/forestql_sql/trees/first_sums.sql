-- Where each tree's member starts among a model's sums of trees. Adding an output's position gives the sum's.
-- Grain: one row per tree.

create or replace macro fql_private.first_sums(model) as table
    select
        t.tree,
        t.member * m.n_outputs as first_sum
    from fql.trees as t
    inner join fql.models as m on t.model = m.model
    where t.model = model;
