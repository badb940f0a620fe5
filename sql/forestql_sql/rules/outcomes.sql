-- The user's target as a number. In regression it is the target itself, and in classification it is 1 for the output's
-- class and 0 for the others. NULL if the target is missing. `encoded` names the encoded rows, with a row_id and the
-- target.
-- Grain: one row per input row.

create or replace macro fql_private.outcomes(model, encoded, target, chosen) as table
    with fql_output as materialized (
        select * from fql.outputs as o
        where o.model = model and o.output = coalesce(chosen::varchar, o.output)
        order by o.position asc
        limit 1
    ),

    fql_classes as (
        select unnest([o.label, o.other_label]) as label
        from fql.outputs as o
        inner join fql_output as own on o.target = own.target
        where o.model = model
    ),

    fql_class_list as (
        select list(c.label order by c.label asc) as labels from fql_classes as c
        where c.label is not null
    ),

    fql_targets as materialized (
        select
            s.row_key as row_id,
            s.segment::varchar collate "binary" as written
        from fql_private.segments(encoded, 'row_id', target) as s
    ),

    fql_parsed_targets as (
        select
            g.written,
            case
                when o.label is null then nullif(fql_private.label_number(g.written), 'nan')
                else (fql_private.class_of(g.written, k.labels) = o.label)::double
            end as outcome,
            fql_private.target_error(g.written, k.labels) as error_message
        from (select distinct g.written from fql_targets as g) as g
        cross join fql_output as o
        cross join fql_class_list as k
        where g.written is not null
    )

    select
        g.row_id,
        r.outcome,
        r.error_message
    from fql_targets as g
    left join fql_parsed_targets as r on g.written = r.written;
