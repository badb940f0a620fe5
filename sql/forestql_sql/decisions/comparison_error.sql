-- The error message if two models' decisions cannot be compared. NULL if they can.

create or replace macro fql_private.comparison_error(before, after, chosen, cutoff) as coalesce(
    fql_private.decision_error(before, chosen, cutoff),
    fql_private.decision_error(after, chosen, cutoff),
    (
        select concat('The models do not decide between the same classes: ', b.classes, ' and ', a.classes, '.')
        from (
            select string_agg(r.yes || ' or ' || r.no, ', ' order by r.yes asc) as classes
            from fql_private.decision_rule(before, chosen, cutoff) as r
        ) as b
        inner join (
            select string_agg(r.yes || ' or ' || r.no, ', ' order by r.yes asc) as classes
            from fql_private.decision_rule(after, chosen, cutoff) as r
        ) as a on b.classes <> a.classes
    )
);
