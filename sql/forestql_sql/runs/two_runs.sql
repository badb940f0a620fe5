-- The fql_private.run_rows of two runs, with is_after.
-- Grain: that of the runs.

create or replace macro fql_private.two_runs(first_run, second_run) as table
    select
        *,
        false as is_after
    from fql_private.run_rows(first_run)
    union all
    select
        *,
        true as is_after
    from fql_private.run_rows(second_run);
