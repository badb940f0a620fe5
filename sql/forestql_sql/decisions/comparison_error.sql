-- The error message if two models' decisions cannot be compared. NULL if they can.

create or replace macro fql_private.comparison_error(before, after, chosen, cutoff) as coalesce(
    fql_private.decision_error(before, chosen, cutoff),
    fql_private.decision_error(after, chosen, cutoff),
    (
        with fql_classes as (
            select
                (
                    select string_agg(r.yes || ' or ' || r.no, ', ' order by r.yes asc)
                    from fql_private.decision_rule(before, chosen, cutoff) as r
                ) as of_before,
                (
                    select string_agg(r.yes || ' or ' || r.no, ', ' order by r.yes asc)
                    from fql_private.decision_rule(after, chosen, cutoff) as r
                ) as of_after
        )

        select concat('The models do not decide between the same classes: ', c.of_before, ' and ', c.of_after, '.')
        from fql_classes as c
        where c.of_before <> c.of_after
    )
);
