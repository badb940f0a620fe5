-- The mean contributions of one or two runs, with the tallies that their checks need. `explained` names a relation
-- of fql_private.run_rows, with is_after and segment.
-- Grain: one row per part, segment, output, feature and origin.

create or replace macro fql_private.run_means(explained) as table
    select
        -- One struct is quicker to keep than its fields are.
        unnest(first(struct_pack(l.is_after, l.part, l.period, l.segment, l.output, l.feature, l.origin))),  -- noqa: AL03
        count(*) as n_rows,
        avg(l.contribution) as mean,
        avg(abs(l.contribution)) as mean_abs,
        var_samp(l.contribution) as variance,
        avg(l.is_missing::integer) as missing,
        avg(l.is_unseen::integer) as unseen,
        bit_xor(hash(l.row_key)) as checksum,
        max(case when typeof(l.row_key) = 'BIGINT' then try_cast(l.row_key as bigint) end) as max_key
    from query_table(explained) as l
    -- One 64-bit key groups a third faster than the columns do. Hashed alone, each feature's name is hashed only once.
    group by xor(hash(l.feature), hash(l.output, l.part, l.segment, l.origin_hash));
