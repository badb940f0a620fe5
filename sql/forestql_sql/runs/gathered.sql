-- Each explained row's contributions as one list, `pushes`, with what produced them. `rows` names some of the
-- fql_private.run_rows of `run`, with fql_key for row_key. A push's first two fields sort the strongest first: towards
-- the output, away from it, or either way. With `only_helping`, those that push the other way are left out.
-- Every step groups by the key and the period, which lets DuckDB apply a filter on them before the run is read.
-- Grain: one row per input row, period and output. `message` is an error, or NULL.

create or replace macro fql_private.gathered(run, rows, direction, only_helping) as table
    with fql_weighed as (
        select
            l.*,
            case direction when 'towards' then -l.contribution when 'away' then l.contribution else -abs(l.contribution) end
                as weakness
        from query_table(rows) as l
    ),

    fql_listed as (
        select
            l.fql_key,
            fql_private.spelling(l.fql_key) as fql_spelling,
            l.period,
            l.output,
            list_unique(list(hash(l.feature))) < count(*) as is_repeated,
            min(l.origin_hash) < max(l.origin_hash) as is_mixed,
            first(l.origin) as origin,
            sum(l.contribution) filter (where l.feature = '(baseline)') as baseline,
            list({
                'weakness': l.weakness,
                'feature': l.feature,
                'value': l.value,
                'value_text': l.value_text,
                'is_unseen': l.is_unseen,
                'contribution': l.contribution,
                'is_summed': false
            }) filter (where l.feature <> '(baseline)' and (l.weakness < 0 or not only_helping)) as pushes
        from fql_weighed as l
        group by l.fql_key, fql_spelling, l.period, fql_private.spelling(l.period), l.output
    )

    select
        g.fql_key,
        g.period,
        g.output,
        g.baseline,
        g.pushes,
        unnest(fql_private.known_origin(g.origin, r.stored)),  -- noqa: AL03
        'forestql: ' || case
            when g.is_repeated then fql_private.repeat_error(run, g.fql_key)
            when g.is_mixed
                then concat(
                    '''', run, ''' has contributions for the row_key ''', g.fql_key,
                    ''' from different models, methods or scales, which cannot be mixed.'
                )
        end as message
    from fql_listed as g
    cross join (select fql_private.run_record(run) as stored) as r;
