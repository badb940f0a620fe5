-- Why each row was flagged: the features that push its score furthest towards the output, or away from it. A feature
-- that pushes the other way is never given as a reason, so a row may have fewer than k reasons.
-- Grain: one row per input row, output and rank.
-- Streams: A filter on row_key is applied before the run is read. Each row that is read is checked on its own.
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   k: The maximum number of reasons per row, from 1 to 20,000.
--   direction: Use towards for the features that raise the score, or away for those that lower it.
--   row_key: Return only the row with this key.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   rank: The reason's rank, where 1 is the strongest.
--   feature: The name of the feature.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   value_text: The feature's label, or its date. NULL if it is missing or is any other number.
--   is_missing: Whether the feature's value is missing in this row, even if the model imputed one.
--   contribution: How far the feature moved the score.
--   sentence: The reason, written as a sentence.

create or replace macro fql.reasons(run, k := 3, direction := 'towards', row_key := null) as table
    with fql_requested_rows as (
        -- No column is called row_key here, so that the argument may be the caller's own column of that name.
        select * from (select * rename (row_key as fql_key) from fql_private.run_rows(run)) as fql_row
        where row_key is null or fql_private.same_value(fql_row.fql_key, row_key)
    ),

    -- Every step groups by the key, which lets DuckDB apply a filter on it before the run is read.
    fql_gathered as (
        select
            l.fql_key,
            fql_private.spelling(l.fql_key) as fql_spelling,
            l.output,
            list_unique(list(hash(l.feature))) < count(*) as is_repeated,
            min_by(l.origin, l.origin_hash) as one,
            max_by(l.origin, l.origin_hash) as other,
            -- The first two fields are the order of the reasons.
            list({
                'weakness': -abs(l.contribution),
                'feature': l.feature,
                'value': l.value,
                'value_text': l.value_text,
                'contribution': l.contribution
            }) filter (
                -- Contributions that cancel leave a rounding error, which must not count as a reason.
                where l.feature <> '(baseline)' and l.contribution * case when direction = 'away' then -1 else 1 end > 1e-15
            ) as pushes
        from fql_requested_rows as l
        group by l.fql_key, fql_spelling, l.output
    ),

    fql_record as (
        select fql_private.run_record(run) as stored
    ),

    fql_known as (
        select
            g.* replace (
                fql_private.known_origin(g.one, r.stored) as one, fql_private.known_origin(g.other, r.stored) as other
            )
        from fql_gathered as g
        cross join fql_record as r
    ),

    fql_checked as (
        select
            g.*,
            coalesce(
                fql_private.stale_error(run, g.one, m.model_id),
                fql_private.stale_error(run, g.other, n.model_id),
                fql_private.mix_error(run, g.one, run, g.other, false),
                case when g.is_repeated then fql_private.repeat_error(run, g.fql_key) end
            ) as message
        from fql_known as g
        left join fql.models as m on g.one['model'] = m.model
        left join fql.models as n on g.other['model'] = n.model
    ),

    fql_ranked as (
        select
            c.fql_key,
            c.output,
            -- The error is raised in place of the reasons, so that no filter or limit can skip it.
            unnest(  -- noqa: AL03
                case
                    when c.message is not null then error('forestql: ' || c.message)
                    else list_transform(
                        list_sort(c.pushes, 'asc')[:k::integer],
                        lambda push, i: struct_insert(push, rank := i)  -- noqa: LT01
                    )
                end,
                recursive := true
            )
        from fql_checked as c
        where fql_private.require(coalesce(
            fql_private.count_error('k', k, 20000),
            case
                when not coalesce(direction in ('towards', 'away'), false)
                    then concat('direction must be ''towards'' or ''away'', not ''', direction, '''.')
            end
        ))
    )

    select
        r.fql_key as row_key,
        r.output,
        r.rank::integer as rank,
        r.feature,
        r.value,
        r.value_text,
        r.value is null and r.value_text is null as is_missing,
        r.contribution,
        concat(
            r.feature, ' is ',
            -- Integers and decimals are written five times as fast as doubles.
            case
                when r.value_text is not null then r.value_text
                when r.value is null then 'missing'
                when r.value = try_cast(r.value as bigint) then r.value::bigint::varchar
                else format('{:.10g}', r.value)
            end,
            case when direction = 'away' then ', which lowers the score by ' else ', which raises the score by ' end,
            case
                when abs(r.contribution) between 0.001 and 10 then abs(r.contribution)::decimal(9, 4)::varchar
                when abs(r.contribution) between 10 and 1e15 then abs(r.contribution)::decimal(18, 2)::varchar
                else format('{:.2g}', abs(r.contribution))
            end,
            '.'
        ) as sentence
    from fql_ranked as r;
