-- The fql_private.run_rows of one or two runs, with is_after. `part` tells the runs apart as well as the periods.
-- Grain: that of the runs.

create or replace macro fql_private.two_runs(first_run, second_run) as table
    select
        *,
        false as is_after
    from fql_private.run_rows(first_run)
    union all
    select
        * replace (~part as part),
        true as is_after
    from fql_private.run_rows(coalesce(second_run, first_run))
    where second_run is not null;
