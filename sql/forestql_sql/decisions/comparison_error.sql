-- The error message if two models' decisions cannot be compared. NULL if they can. Their classes may have other names
-- if each model decides for or against one class, and neither's class is the other's opposite.

create or replace macro fql_private.comparison_error(before, after, chosen, cutoff) as coalesce(
    fql_private.decision_error(before, fql_private.of_pair(chosen, 1), fql_private.of_pair(cutoff, 1)),
    fql_private.decision_error(after, fql_private.of_pair(chosen, 2), fql_private.of_pair(cutoff, 2)),
    (
        with fql_rules as (
            select
                *,
                false as is_after
            from fql_private.decision_rule(before, fql_private.of_pair(chosen, 1), fql_private.of_pair(cutoff, 1))
            union all
            select
                *,
                true as is_after
            from fql_private.decision_rule(after, fql_private.of_pair(chosen, 2), fql_private.of_pair(cutoff, 2))
        ),

        fql_classes as (
            select
                r.is_after,
                string_agg(r.yes || ' or ' || r.no, ', ' order by r.yes asc) as listed,
                any_value(r.yes) filter (where r.is_chosen) as yes,
                any_value(r.no) filter (where r.is_chosen) as no
            from fql_rules as r
            group by r.is_after
        )

        select
            concat(
                'The models do not decide between the same classes: ', b.listed, ' and ', a.listed,
                '. Name a class of each as the output, or add one again with positive=.'
            )
        from fql_classes as b
        inner join fql_classes as a on b.is_after < a.is_after
        where b.listed <> a.listed and not coalesce(b.yes <> a.no and b.no <> a.yes, false)
    )
);
