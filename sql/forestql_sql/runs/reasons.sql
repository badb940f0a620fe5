-- Why each row was flagged: the features that push its score furthest towards the output, or away from it. Features with
-- the same group or reason in fql.annotations are added up first, and count as one. What pushes the other way is never
-- given as a reason, so a row may have fewer than k reasons.
-- Grain: one row per input row, period, output and rank.
-- Streams: A filter on row_key or period is applied before the run is read. Each row that is read is checked on its own.
-- Parameters:
--   run: The name of an explain result: a table, a view, a CTE or a Parquet path.
--   k: The maximum number of reasons per row, from 1 to 20,000.
--   direction: Use towards for the features that raise the score, or away for those that lower it.
--   row_key: Return only the row with this key.
-- Columns:
--   row_key: The row's key, in its own type.
--   output: The class or target.
--   rank: The reason's rank, where 1 is the strongest.
--   feature: The name of the feature. For a group, it is the one that pushes furthest.
--   value: The feature's numeric value. NULL if it is missing or categorical.
--   value_text: The feature's label, or its date. NULL if it is missing or is any other number.
--   is_missing: Whether the feature's value is missing in this row, even if the model imputed one.
--   contribution: How far the feature, or its whole group, moved the score.
--   sentence: The reason, written as a sentence.
--   reason: The feature's reason in fql.annotations, or else its group, its title or its name.
--   is_unseen: Whether the value is a label that the model did not see in training.
--   period: The row's period. NULL if the run has none.
--   model: The name of the model that explained the row.
--   model_id: Its id.
--   version: Its version in fql.versions.

create or replace macro fql.reasons(run, k := 3, direction := 'towards', row_key := null) as table
    with fql_requested_rows as (
        -- No column is called row_key here, so that the argument may be the caller's own column of that name.
        select * from (select * rename (row_key as fql_key) from fql_private.run_rows(run)) as fql_row
        where row_key is null or fql_private.same_value(fql_row.fql_key, row_key)
    ),

    fql_groupings as materialized (
        select
            n.model,
            map(list(n.feature::varchar), list(coalesce('group ' || n.group_name, 'reason ' || n.reason))) as grouping
        from fql_private.notes as n
        where n.label is null and coalesce(n.group_name, n.reason) is not null
        group by n.model
    ),

    fql_gathered as (
        select
            g.*,
            own.grouping
        from
            fql_private.gathered(
                run, 'fql_requested_rows', direction,
                -- A group's sum needs all its features.
                case when not exists (select 1 from fql_groupings) then k end
            ) as g
        left join fql_groupings as own on g.model = own.model
    ),

    fql_grouped as (
        select
            s.*,
            case
                when s.grouping is not null
                    then list_transform(s.pushes, lambda push: coalesce(s.grouping[push.feature], 'alone ' || push.feature))
            end as groups
        from fql_gathered as s
    ),

    fql_summed as (
        select
            g.* exclude (grouping, groups)
            replace (case when g.groups is null then g.pushes else fql_private.summed(g.pushes, g.groups) end as pushes)
        from fql_grouped as g
    ),

    -- The words that all of a row's reasons share.
    fql_with_outcome as (
        select
            s.*,
            v.version,
            target.unit as target_unit,
            target.pattern as target_pattern,
            coalesce(class.title, fql_private.output_name(s.output, v.task, v.target, target.title)) as named,
            fql_private.outcome(s.scale, named) as outcome
        from fql_summed as s
        left join fql.versions as v on s.model_id = v.model_id
        left join fql_private.notes as target
            on s.model = target.model and target.feature = '(target)' and target.label is null
        left join fql_private.notes as class
            on s.model = class.model and class.feature = '(target)' and s.output = class.label
    ),

    fql_ranked as (
        select
            c.* exclude (pushes, message, baseline, total, n_features, n_moving),
            -- The error is raised in place of the reasons, so that no filter or limit can skip it.
            unnest(  -- noqa: AL03
                case
                    when c.message is not null then error(c.message)
                    else list_transform(
                        -- Contributions that cancel leave a rounding error, which must not count as a reason.
                        list_filter(c.pushes[:k::integer], lambda push: push.weakness < -1e-15),
                        lambda push, i: struct_insert(push, rank := i)  -- noqa: LT01
                    )
                end,
                recursive := true
            )
        from fql_with_outcome as c
        where fql_private.require(coalesce(
            fql_private.count_error('k', k, 20000),
            case
                when not coalesce(direction in ('towards', 'away'), false)
                    then concat('direction must be ''towards'' or ''away'', not ''', direction, '''.')
            end
        ))
    ),

    fql_worded as (
        select
            w.*,
            -- A reason's text says why the score is high.
            coalesce(case when direction = 'towards' then w.reason_text end, w.group_name) as heading,
            fql_private.amount(abs(w.contribution), w.scale, w.target_unit, w.target_pattern) as amount,
            fql_private.subject(w.title, w.number_text, w.label_text, w.is_unseen) as subject
        from fql_private.in_words('fql_ranked') as w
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
        fql_private.sentence(r.heading, r.subject, r.is_summed, r.contribution > 0, r.amount, r.outcome) as sentence,
        coalesce(r.heading, r.title) as reason,
        r.is_unseen,
        r.period,
        r.model,
        r.model_id,
        r.version
    from fql_worded as r;
