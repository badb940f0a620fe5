-- The steps of a waterfall chart, from zero to each row's score: the baseline, the largest contributions, and one step
-- for all the others. Labels start with the step's number, so a tool that sorts them keeps their order.
-- Grain: one row per input row, period, output and step, in that order.
-- Streams: A filter on row_key or period is applied before the run is read. Each row that is read is checked on its own.
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   top: How many features get a step of their own, from 1 to 20,000.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   step: The step's number, where 1 is the baseline.
--   label: The step's number, and the feature's title and value.
--   contribution: How far the step moves the score.
--   start_value: The score before the step.
--   end_value: The score after the step. After the last, it is the row's score.
--   feature: The name of the feature, or (baseline), or (other).
--   period: The row's period. NULL if the run has none.

create or replace macro fql.waterfall(run, top := 8) as table
    with fql_all_rows as (
        select * rename (row_key as fql_key) from fql_private.run_rows(run)
    ),

    fql_sorted as (
        select * replace (coalesce(g.pushes[:top::integer], []) as pushes)
        from fql_private.gathered(run, 'fql_all_rows', 'either', top) as g
        where fql_private.require(fql_private.count_error('top', top, 20000))
    ),

    fql_shown as (
        select
            s.*,
            s.n_features - top::integer as n_others,
            list_transform(s.pushes, lambda push: push.contribution) as shown
        from fql_sorted as s
    ),

    fql_listed as (
        select
            s.* exclude (shown),
            -- The error is raised in place of the steps, so that no filter or limit can skip it.
            case
                when s.message is not null then error(s.message)
                when s.baseline is null
                    then error(concat('forestql: ''', run, ''' has no baseline for the row_key ''', s.fql_key, '''.'))
                when s.n_others <= 0 then [s.baseline] || s.shown
                -- Where the others are all zero, subtracting would leave a rounding error.
                when s.n_moving <= top::integer then [s.baseline] || s.shown || [0e0]
                else [s.baseline] || s.shown || [s.total - list_sum(s.shown)]
            end as moves
        from fql_shown as s
    ),

    fql_numbered as (
        select
            l.*,
            unnest(range(1, len(l.moves) + 1))::integer as step
        from fql_listed as l
    ),

    fql_steps as (
        select
            n.* exclude (pushes, moves),
            case
                when n.step = 1 then '(baseline)'
                when n.step > top::integer + 1 then '(other)'
                else n.pushes[n.step - 1].feature
            end as feature,
            n.pushes[n.step - 1].value as value,
            n.pushes[n.step - 1].value_text as value_text,
            n.moves[n.step] as contribution,
            coalesce(list_sum(n.moves[:n.step - 1]), 0) as start_value,
            list_sum(n.moves[:n.step]) as end_value
        from fql_numbered as n
    )

    select
        s.fql_key as row_key,
        s.output,
        s.step,
        lpad(s.step::varchar, len((top::integer + 2)::varchar)::integer, '0') || '. ' || case
            when s.step = 1 then 'Baseline'
            when s.step > top::integer + 1
                then s.n_others || case when s.n_others = 1 then ' other feature' else ' other features' end
            else s.title || coalesce(' = ' || coalesce(s.label_text, s.number_text), ' is missing')
        end as label,
        s.contribution,
        s.start_value,
        s.end_value,
        s.feature,
        s.period
    from fql_private.in_words('fql_steps') as s
    order by
        s.fql_key asc,
        fql_private.spelling(s.fql_key) asc,
        fql_private.period_order(s.period) asc,
        s.period asc,
        s.output asc,
        s.step asc;
