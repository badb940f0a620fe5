-- The `directions` and `costs` of fql.flips. A direction is 1 if the feature may only go up, -1 if only down, and else 0.
-- Grain: one row per feature.

create or replace macro fql_private.flip_terms(model, directions, costs) as table
    with fql_given_terms as (
        select
            f.position,
            f.feature,
            f.kind,
            directions::map (varchar, varchar) as all_directions,
            costs::map (varchar, varchar) as all_costs
        from fql.features as f
        where f.model = model
    ),

    fql_own_terms as (
        select
            g.*,
            g.all_directions[g.feature] as way,
            g.all_costs[g.feature] as written
        from fql_given_terms as g
    )

    select
        t.position,
        case t.way when 'up' then 1 when 'down' then -1 else 0 end as direction,
        coalesce(try_cast(t.written as double), 1) as weight,
        case
            when t.way not in ('up', 'down')
                then concat('The direction of ''', t.feature, ''' must be ''up'' or ''down'', not ''', t.way, '''.')
            when t.way is not null and t.kind = 'category'
                then concat('''', t.feature, ''' is a category, so it has no direction. List its labels in allowed.')
            when t.written is not null and (try_cast(t.written as double) between 1e-12 and 1e12) is not true
                then concat(
                    'The cost of ''', t.feature, ''' must be a positive number, from 1e-12 to 1e12, not ', t.written, '.'
                )
        end as error_message
    from fql_own_terms as t;
