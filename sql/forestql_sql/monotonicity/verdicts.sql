-- fql.monotonicity from its parts. `proofs` and `swings` name results of the macros with those names. `row_values` names
-- a relation with row_id, position, value and value_text for the rows of those swings. `n_given` is NULL without rows.
-- Grain: one row per feature and output.

create or replace macro fql_private.verdicts(model, proofs, swings, row_values, n_given) as table
    with fql_by_direction as materialized (
        select
            s.position,
            s.output_position,
            s.direction,
            coalesce(sum(s.n_moved) filter (where s.row_id >= 0), 0) as n_moved,
            coalesce(sum(s.total_size) filter (where s.row_id >= 0), 0)::float as total_size,
            coalesce(max(s.size) filter (where s.row_id >= 0), 0) as largest,
            -- A given row makes a better example than a made-up one.
            max({
                'is_given': s.row_id >= 0,
                'rounded_size': s.size::float,
                'earliness': -abs(s.row_id),
                'row_id': s.row_id,
                'size': s.size,
                'value_from': s.value_from,
                'value_to': s.value_to
            }) filter (where s.size > 0) as example
        from query_table(swings) as s
        group by all
    ),

    fql_findings as materialized (
        select
            p.* exclude (verdict),
            coalesce(
                p.verdict, case when up.example is not null and down.example is not null then 'neither' else 'unknown' end
            ) as verdict,
            case
                when p.verdict is not null then case p.verdict when 'increasing' then 'up' when 'decreasing' then 'down' end
                when down.total_size > up.total_size then 'down'
                when up.total_size > 0 then 'up'
            end as trend,
            case
                when p.verdict is not null then { 'n_moved': 0, 'largest': 0 }
                when down.total_size > up.total_size then { 'n_moved': up.n_moved, 'largest': up.largest }
                else { 'n_moved': down.n_moved, 'largest': down.largest }
            end as reversals,
            case when p.verdict is null and down.example is not null then up.example end as rise,
            case when p.verdict is null and up.example is not null then down.example end as fall
        from query_table(proofs) as p
        left join fql_by_direction as up
            on p.position = up.position and p.output_position = up.output_position and up.direction = 1
        left join fql_by_direction as down
            on p.position = down.position and p.output_position = down.output_position and down.direction = -1
    ),

    fql_examples as (
        select
            f.position,
            f.output_position,
            unnest([1, 2, 3, 4]) as example_index,
            unnest([f.rise.row_id, f.rise.row_id, f.fall.row_id, f.fall.row_id]) as row_id,
            unnest([f.rise.value_from, f.rise.value_to, f.fall.value_from, f.fall.value_to]) as value
        from fql_findings as f
        where f.verdict = 'neither'
    ),

    fql_fields as (
        select
            e.position,
            e.output_position,
            e.example_index,
            f.input_position,
            f.feature,
            f.value_type,
            f.time_unit,
            case when e.position = v.position then e.value when f.kind = 'number' then v.value end as value,
            case when f.kind = 'category' then v.value_text end as label,
            f.text_labels
        from fql_examples as e
        inner join query_table(row_values) as v on e.row_id = v.row_id
        inner join fql.features as f on f.model = model and v.position = f.position
        where f.expression is null
    ),

    fql_objects as (
        select
            f.position,
            f.output_position,
            f.example_index,
            '{' || string_agg(
                to_json(f.feature)::varchar || ': '
                || fql_private.json_value(f.value, f.label, f.text_labels, f.value_type, f.time_unit),
                ', ' order by f.input_position asc
            ) || '}' as written
        from fql_fields as f
        group by f.position, f.output_position, f.example_index
    ),

    fql_pairs_of_rows as (
        select
            o.position,
            o.output_position,
            list(o.written order by o.example_index asc) as written
        from fql_objects as o
        group by all
    )

    select
        f.feature,
        f.output,
        f.verdict,
        f.trend,
        n_given::bigint as n_rows,
        case when n_given > 0 then f.reversals.n_moved::double / n_given end as share_reversed,
        case when n_given > 0 then f.reversals.largest::double end as largest_reversal,
        f.rise.size as rise,
        f.rise.value_from as rise_from,
        f.rise.value_to as rise_to,
        f.fall.size as fall,
        f.fall.value_from as fall_from,
        f.fall.value_to as fall_to,
        p.written[1] as rise_before,
        p.written[2] as rise_after,
        p.written[3] as fall_before,
        p.written[4] as fall_after
    from fql_findings as f
    left join fql_pairs_of_rows as p on f.position = p.position and f.output_position = p.output_position
    order by f.position asc, f.output_position asc;
