-- Each explained row's contributions as one list, `pushes`, with what produced them. `rows` names some of the
-- fql_private.run_rows of `run`, with fql_key for row_key. The strongest push comes first: towards the output,
-- away from it, or either way. If `n_wanted` is small, only that many are kept, and none that push the other way.
-- Every step groups by the key and the period, which lets DuckDB apply a filter on them before the run is read.
-- Grain: one row per input row, period and output. `message` is an error, or NULL.

create or replace macro fql_private.gathered(run, rows, direction, n_wanted) as table
    with fql_weighed as (
        select
            l.*,
            case direction when 'towards' then -l.contribution when 'away' then l.contribution else -abs(l.contribution) end
                as weakness,
            -- Room for them is set aside in every row, so they must be few.
            case when n_wanted::integer between 1 and 20 then n_wanted::integer end as n_kept,
            -- The first two fields decide the order.
            {
                'weakness': weakness,
                'feature': l.feature,
                'value': l.value,
                'value_text': l.value_text,
                'is_unseen': l.is_unseen,
                'contribution': l.contribution,
                'is_summed': false
            } as push
        from query_table(rows) as l
    ),

    fql_listed as (
        select
            l.fql_key,
            fql_private.spelling(l.fql_key) as fql_spelling,
            l.period,
            l.output,
            list(hash(l.feature)) as features,
            sum(hash(l.feature)) as checksum,
            min(l.origin_hash) < max(l.origin_hash) as is_mixed,
            -- With this many groups, the fields are quicker to keep than their struct.
            {
                'model': first(l.origin['model']),
                'model_id': first(l.origin['model_id']),
                'method': first(l.origin['method']),
                'scale': first(l.origin['scale'])
            } as origin,
            sum(l.contribution) filter (where l.feature = '(baseline)') as baseline,
            sum(l.contribution) filter (where l.feature <> '(baseline)') as total,
            count(*) filter (where l.feature <> '(baseline)') as n_features,
            count(*) filter (where l.feature <> '(baseline)' and l.contribution <> 0) as n_moving,
            coalesce(
                min(l.push, coalesce(l.n_kept, 1)) filter (
                    where l.feature <> '(baseline)' and l.n_kept is not null and (l.weakness < 0 or direction = 'either')
                ),
                list_sort(list(l.push) filter (where l.feature <> '(baseline)' and l.n_kept is null), 'asc')
            ) as pushes
        from fql_weighed as l
        group by l.fql_key, fql_spelling, l.period, fql_private.spelling(l.period), l.output
    ),

    fql_whole_models as (
        select sum(hash(f.feature)) + hash('(baseline)') as checksum
        from fql.features as f
        group by f.model
    ),

    fql_known as (
        select
            fql_private.run_record(run) as stored,
            (select list(m.checksum) from fql_whole_models as m) as checksums
    )

    select
        g.fql_key,
        g.period,
        g.output,
        g.baseline,
        g.total,
        g.n_features,
        g.n_moving,
        g.pushes,
        unnest(fql_private.known_origin(g.origin, k.stored)),  -- noqa: AL03
        'forestql: ' || case
            -- A row that has just the features of a model has none twice, which saves the slower test.
            when
                case
                    when not coalesce(list_contains(k.checksums, g.checksum), false)
                        then list_unique(g.features) < len(g.features)
                end
                then fql_private.repeat_error(run, g.fql_key)
            when g.is_mixed
                then concat(
                    '''', run, ''' has contributions for the row_key ''', g.fql_key,
                    ''' from different models, methods or scales, which cannot be mixed.'
                )
        end as message
    from fql_listed as g
    cross join fql_known as k;
