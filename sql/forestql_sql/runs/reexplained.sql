-- What a model's mean contributions would have been in each period that another model explained, if it is next to one of
-- its own. `explained` names the periods' rows, and `periods` their fql_private.periods.
-- Grain: one row per such period, output and feature.

create or replace macro fql_private.reexplained(model_name, method_name, scale_name, explained, periods) as table
    with fql_wanted as materialized (
        select distinct
            other.part,
            other.step
        from query_table(periods) as own
        inner join fql.models as m on own.model_id = m.model_id and m.model = model_name
        inner join query_table(periods) as other on abs(own.step - other.step) = 1 and own.model_id <> other.model_id
    ),

    fql_values as (
        select
            l.* exclude (part),
            w.step
        from query_table(explained) as l
        inner join fql_wanted as w on l.part = w.part
    ),

    fql_as_table as materialized (
        select * from query(fql_private.call(model_name, 'pivoted', ['fql_values']))
    )

    select
        e.row_key.step,
        e.output,
        e.feature,
        any_value(e.model_id) as model_id,
        avg(e.contribution) as mean
    from fql.explain(model_name, 'fql_as_table', 'fql case', method := method_name, scale := scale_name) as e
    inner join query_table(periods) as p
        on
            e.row_key.step = p.step and e.method = p.method
            and fql_private.plain_scale(e.scale) = fql_private.plain_scale(p.scale)
    group by all;
