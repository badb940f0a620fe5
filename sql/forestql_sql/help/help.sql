-- Every public macro, view and table, with an example to copy and run. The examples use this store's own models.
-- Grain: one row per macro, view and table.
-- Columns:
--   name: The name, with its schema.
--   signature: How to call a macro, with the defaults of its optional parameters. For a view or table, just the name.
--   description: What it returns, and what one row stands for.
--   example: A query that runs as it stands. NULL for a macro if the store has no model.

create or replace view fql.help as
with fql_parts as (
    select
        *,
        format('with {}{}', my_rows, chr(10)) as with_rows,
        format(
            'with {0},{1}why as (from fql.explain({2}, ''my_rows'', {3}))', my_rows, chr(10), model, key
        ) as with_why,
        with_why || chr(10) as with_run,
        format('{0},{1}sales (id, month) as (values (1, ''May''), (2, ''June'')){1}', with_why, chr(10)) as with_sales,
        format('with {0},{1}known as (select *, {2} from my_rows){1}', my_rows, chr(10), outcomes) as with_outcomes,
        format('{}, ''known''', model) as on_outcomes,
        format('{}, ''my_rows''', model) as on_rows,
        format('{}, {}', on_rows, key) as on_keyed_rows,
        format('cutoff := {}, output := {}', cutoff, output) as decision
    from fql_private.example_parts
),

fql_examples as (
    select
        unnest(map_entries(map {
            'fql.average_contributions': with_rows || format('from fql.average_contributions({})', on_rows),
            'fql.compare': format('from fql.compare({0}, {0})', model),
            'fql.compare_decisions': with_rows
            || format('from fql.compare_decisions({}, {}, {})', model, on_keyed_rows, decision),
            'fql.compare_rows': with_run || 'from fql.compare_rows(''why'', ''why'')',
            'fql.compare_runs': with_run || 'from fql.compare_runs(''why'', ''why'')',
            'fql.drift': with_run || 'from fql.drift(''why'', ''why'')',
            'fql.drift_within': with_sales
            || 'from fql.drift_within(''why'', ''sales'', ''id'', ''month'', ''May'', ''June'')',
            'fql.drivers': with_sales || 'from fql.drivers(''why'', ''sales'', ''id'', ''month'')',
            'fql.explain': with_rows || format('from fql.explain({})', on_keyed_rows),
            'fql.findings': with_rows || format('from fql.findings({}, {})', on_rows, feature),
            'fql.flips': with_rows || format('from fql.flips({}, {})', on_keyed_rows, decision),
            'fql.label_histogram': coalesce(
                'from fql.label_histogram(' || category || ')',
                '/* No model here has a categorical feature. */ from fql.label_histograms'
            ),
            'fql.leaves': with_rows || format('from fql.leaves({})', on_keyed_rows),
            'fql.monotonicity': with_rows || format('from fql.monotonicity({}, rows := ''my_rows'')', model),
            'fql.partial_dependence': with_rows || format('from fql.partial_dependence({}, {})', on_rows, feature),
            'fql.performance': with_outcomes || format('from fql.performance({}, {})', on_outcomes, targets),
            'fql.predict': with_rows || format('from fql.predict({})', on_keyed_rows),
            'fql.reasons': with_run || 'from fql.reasons(''why'', k := 2)',
            'fql.rules': with_rows || format('from fql.rules({}, depth := 2, output := {})', on_rows, output),
            'fql.similar_rows': with_rows || format('from fql.similar_rows({}, k := 1)', on_keyed_rows),
            'fql.stability': with_rows || format('from fql.stability({}, ''my_rows'')', on_rows),
            'fql.threshold_histogram': coalesce(
                'from fql.threshold_histogram(' || numeric_feature || ', bins := 10)',
                '/* No model here has a numeric feature. */ from fql.threshold_histograms'
            ),
            'fql.waterfall': with_run || 'from fql.waterfall(''why'', top := 2)',
            'fql.weak_segments': with_outcomes
            || format('from fql.weak_segments({}, ''outcome_1'', output := {})', on_outcomes, output)
        }), recursive := true)
    from fql_parts
)

select
    h.name,
    h.signature,
    h.description,
    case when h.kind in ('table', 'view') then 'from ' || h.name || ' limit 10' else e.value end as example
from fql_private.headers as h
left join fql_examples as e on h.name = e.key
order by h.kind asc, h.name asc;
