-- The error message if two periods cannot be compared, and otherwise NULL. `means_name` names their
-- fql_private.run_means.

create or replace macro fql_private.periods_error(means_name, first_name, second_name) as (
    select
        case
            when not coalesce(bool_or(p.in_first), false) then concat('There are no explained rows in ', first_name, '.')
            when not bool_or(p.in_second) then concat('There are no explained rows in ', second_name, '.')
            when bool_or(p.in_first <> p.in_second)
                then concat(
                    'Only one of ', first_name, ' and ', second_name, ' has rows for ''',
                    min(p.feature) filter (where p.in_first <> p.in_second), ''' and output ''',
                    min_by(p.output, p.feature) filter (where p.in_first <> p.in_second), '''.'
                )
            when bool_or(p.feature = '(baseline)' and p.highest - p.lowest > 1e-10 * greatest(abs(p.highest), 1))
                then concat(
                    first_name, ' and ', second_name, ' have different baselines, so they are not of the same model, ',
                    'scale and background.'
                )
        end
    from (
        select
            m.output,
            m.feature,
            bool_or(not m.is_after) as in_first,
            bool_or(m.is_after) as in_second,
            min(m.mean) as lowest,
            max(m.mean) as highest
        from query_table(means_name) as m
        group by all
    ) as p
);
