-- The rows of fql.findings for any number of features. `curves` and `tallies` are as in fql_private.main_steps, and
-- `targets` is as in fql_private.output_words.
-- Grain: one row per output and feature of the curves.

create or replace macro fql_private.worded_steps(model, curves, tallies, targets) as table
    with fql_steps as materialized (
        select * from fql_private.main_steps(model, curves, tallies)
    ),

    fql_features as (
        select
            f.feature,
            f.value_type,
            f.time_unit,
            f.is_input or s.n_splits > 0 as is_used,
            coalesce(own.title, f.feature) as title,
            own.unit,
            coalesce(own.pattern, case when t.is_code and own.unit is null then '{:.0f}' end) as pattern,
            t.n_rows
        from (
            select
                counted.feature,
                sum(counted.n_rows) as n_rows,
                bool_and(fql_private.is_calendar_code(counted.value)) as is_code
            from query_table(tallies) as counted
            group by counted.feature
        ) as t
        inner join fql.features as f on f.model = model and t.feature = f.feature
        inner join fql.split_stats as s on s.model = model and t.feature = s.feature
        left join fql_private.notes as own on own.model = model and t.feature = own.feature and own.label is null
    ),

    fql_label_titles as (
        select
            n.feature,
            map(list(n.label::varchar), list(n.title)) as titles
        from fql_private.notes as n
        where n.model = model and n.label is not null
        group by n.feature
    ),

    -- A finding is about the side with fewer rows, or with fewer labels to name.
    fql_sides as (
        select
            s.*,
            c.cutoff,
            c.is_flag,
            c.is_inclusive,
            c.n_rows,
            case s.kind
                when 'cutoff' then c.is_above
                when 'labels' then (len(s.labels_above), s.n_above) <= (len(s.labels_below), s.n_below)
                else true
            end as is_above
        from fql_steps as s
        left join fql_private.step_cutoffs(model, 'fql_steps', tallies) as c
            on s.output = c.output and s.feature = c.feature
    ),

    fql_chosen as (
        select
            s.output,
            s.feature,
            s.cutoff,
            s.is_flag,
            case
                when s.kind = 'cutoff'
                    then case when s.is_above then '>' else '<' end || case when s.is_inclusive then '=' else '' end
                when s.kind = 'labels' then 'in'
                else 'is missing'
            end as operator,
            case
                when s.kind = 'labels' then case when s.is_above then list_reverse(s.labels_above) else s.labels_below end
            end as labels,
            coalesce(s.n_rows, case when s.is_above then s.n_above else s.n_below end) as n_rows,
            case when s.is_above then s.mean_below else s.mean_above end as prediction_without,
            case when s.is_above then s.mean_above else s.mean_below end as prediction_with
        from fql_sides as s
    ),

    fql_parts as (
        select
            w.*,
            f.* exclude (unit, pattern, n_rows),
            c.* exclude (output, feature, n_rows),
            c.n_rows / f.n_rows as support,
            fql_private.number_time(c.cutoff, f.value_type, f.time_unit) is not null as is_time,
            case when c.is_flag then l.titles[try_cast(c.cutoff as bigint)::varchar] end as cutoff_title,
            fql_private.in_unit(c.cutoff, f.unit, f.pattern, 8) as cutoff_text,
            fql_private.number_text(c.cutoff, f.value_type, f.time_unit) as time_text,
            list_transform(
                c.labels, lambda label: coalesce('"' || coalesce(l.titles[label], label) || '"', 'missing')
            ) as names,
            fql_private.level(c.prediction_without, w.scale, w.unit, w.pattern) as text_without,
            fql_private.level(c.prediction_with, w.scale, w.unit, w.pattern) as text_with,
            fql_private.amount(abs(c.prediction_with - c.prediction_without), w.scale, w.unit, w.pattern) as amount
        from fql_private.output_words(model, targets) as w
        cross join fql_features as f
        left join fql_chosen as c on w.output = c.output and f.feature = c.feature
        left join fql_label_titles as l on f.feature = l.feature
    ),

    fql_subjects as (
        select
            p.*,
            p.title || case
                when p.operator = 'is missing' or p.names = ['missing'] then ', when missing,'
                when len(p.names) = 1 then ' ' || p.names[1]
                when len(p.names) <= 5 then ' ' || array_to_string(p.names[:-2], ', ') || ' or ' || p.names[-1]
                when p.operator = 'in'
                    then concat(' ', array_to_string(p.names[:4], ', '), ' or one of ', len(p.names) - 4, ' others')
                when p.is_time
                    then
                        case p.operator
                            when '>=' then ' on or after ' when '>' then ' after '
                            when '<=' then ' on or before ' else ' before '
                        end || p.time_text
                when p.cutoff_title is not null then ' "' || p.cutoff_title || '"'
                when p.is_flag then ' of ' || p.cutoff_text
                when p.operator = '>=' then ' of ' || p.cutoff_text || ' or more'
                when p.operator = '<=' then ' of ' || p.cutoff_text || ' or less'
                when p.operator = '>' then ' above ' || p.cutoff_text
                else ' below ' || p.cutoff_text
            end as subject
        from fql_parts as p
    )

    select
        s.output,
        s.feature,
        s.operator,
        s.cutoff,
        s.labels,
        s.support,
        s.prediction_without,
        s.prediction_with,
        case
            when not s.is_used then 'The model never uses ' || s.title || '.'
            when s.operator is null then s.title || ' makes no difference on average to ' || s.outcome || '.'
            else
                s.subject || case when s.prediction_with > s.prediction_without then ' raises ' else ' lowers ' end
                || s.outcome || case
                    when s.text_with = s.text_without then ' by ' || s.amount || ', from ' || s.text_without
                    else ' from ' || s.text_without || ' to ' || s.text_with
                end || '.'
        end as sentence
    from fql_subjects as s
    order by s.position asc, s.feature asc;
