-- Made-up rows in which an unproved feature is likely to move the prediction each way. Each lies where one tree takes one
-- of its largest steps, and has arbitrary values for the features that those two leaves leave open. A model with derived
-- features gets none, since their values cannot be chosen. `steps`, `proofs` and `tried` name results of
-- fql_private.leaf_steps, fql_private.proofs and fql_private.flip_values.
-- Grain: one row per made-up row and feature. The row_id is negative, unlike those of given rows.

create or replace macro fql_private.probe_rows(model, steps, proofs, tried) as table
    with fql_unproved as (
        select p.position from query_table(proofs) as p
        where p.verdict is null
    ),

    fql_ranked_steps as (
        select
            s.*,
            row_number() over (
                partition by s.position, s.sum_position, s.direction
                order by s.size desc, s.tree asc, s.leaf_before asc, s.leaf_after asc
            ) as rank
        from query_table(steps) as s
        where
            s.position in (select u.position from fql_unproved as u)
            and not exists (
                select 1 from fql.features as f
                where f.model = model and f.is_input
            )
    ),

    -- Where there are few steps, each is tried in several rows. Some aim at one leaf, since the two may not meet.
    fql_numbered_steps as (
        select
            s.position,
            s.tree,
            case when copies.copy % 3 = 2 then s.leaf_after else s.leaf_before end as leaf_before,
            case when copies.copy % 3 = 1 then s.leaf_before else s.leaf_after end as leaf_after,
            row_number() over (
                order by copies.copy asc, s.rank asc, s.sum_position asc, s.position asc, s.direction asc
            ) as number
        from fql_ranked_steps as s
        cross join range(8) as copies (copy)
        where s.rank <= 128
    ),

    fql_probes as materialized (
        select
            s.*,
            -s.number as row_id
        from fql_numbered_steps as s
        where s.number <= least(1024, greatest(128, 2 * (select count(*) from fql_unproved)))
    ),

    fql_demands as materialized (
        select
            p.row_id,
            c.position,
            max(c.low) as low,
            min(c.high) as high,
            bool_and(c.allows_missing) as allows_missing,
            bool_and(c.allows_special) as allows_special,
            bit_and(c.labels) as labels
        from fql_probes as p
        inner join fql_private.leaf_conditions(model, 'fql_probes') as c
            on p.tree = c.tree and c.leaf in (p.leaf_before, p.leaf_after) and p.position <> c.position
        group by all
    ),

    fql_met_demands as (
        select
            d.row_id,
            d.position,
            arg_min(t.value_index, (fql_private.scramble(d.row_id, t.value_index), t.value_index)) as value_index
        from fql_demands as d
        inner join query_table(tried) as t on d.position = t.position
        where fql_private.meets(t.value, t.code, d.low, d.high, d.allows_missing, d.allows_special, d.labels)
        group by all
    ),

    fql_value_ranges as (
        select
            t.position,
            min(t.value_index) as first_index,
            count(*) as n_values
        from query_table(tried) as t
        group by t.position
    ),

    fql_choices as (
        select
            p.row_id,
            f.position,
            -- No split looks at such a feature, and most Pipeline steps accept a 1.
            case when r.position is null and f.kind = 'number' then 1 end as stand_in,
            case
                when m.value_index is not null then m.value_index
                when d.allows_missing then null
                else r.first_index + fql_private.scramble(p.row_id, f.position) % r.n_values
            end as value_index
        from fql_probes as p
        inner join fql.features as f on f.model = model
        left join fql_value_ranges as r on f.position = r.position
        left join fql_demands as d on p.row_id = d.row_id and f.position = d.position
        left join fql_met_demands as m on p.row_id = m.row_id and f.position = m.position
    )

    select
        c.row_id,
        c.position,
        coalesce(t.value, c.stand_in) as value,
        t.value_text,
        case when coalesce(c.value_index, c.stand_in) is null then fql_private.missing_code() else t.code end as code
    from fql_choices as c
    left join query_table(tried) as t on c.value_index = t.value_index;
