-- As fql.reasons with its defaults, over a table or view of explanations. It has the kept columns too. The annotations are
-- written into the query. Every window is by the key, so a filter on the key still reaches the table.

{% import "numbers" as numbers %}
{% set no_text = "cast(null as %s)" % d.text_type %}
{% macro constant(value) %}
{{ value | literal if value is string else value | double if value is float else value }}
{%- endmacro %}

-- A field of each of some notes, or of each feature's style, as a CASE.
{% macro from_notes(notes, field, default) %}
{% for note in notes if note[field] is not none %}
{{ "case" if loop.first }} when fql_name = {{ note.feature | literal }}
{{- " and fql_label = " ~ note.label | literal if note.label is not none }} then {{ note[field] | literal }}
{{- " else %s end" % default if loop.last }}
{%- else %}
{{ default }}
{%- endfor %}
{% endmacro %}

{% macro from_styles(field) %}
{% for name, style in styles.items() if style[field] != plain_style[field] %}
{{ "case" if loop.first }} when fql_name = {{ name | literal }} then {{ constant(style[field]) }}
{{- " else %s end" % constant(plain_style[field]) if loop.last }}
{%- else %}
{{ constant(plain_style[field]) }}
{%- endfor %}
{% endmacro %}

with fql_named as (
    select
        *,
        {{ d.text("feature") }} as fql_name,
        {{ d.text("output") }} as fql_output
    from {{ explanations }}
    where feature <> '(baseline)'
),

fql_grouped as (
    select
        *,
        {{ from_notes(features, "sum_name", "'alone ' || fql_name") }} as fql_group
    from fql_named
),

{% set by_group = "partition by row_key, fql_output, fql_group" %}
fql_summed as (
    select
        *,
        {% if features | selectattr("sum_name") | list %}
        sum(contribution) over ({{ by_group }}) as fql_total,
        sum(case when contribution <> 0 then 1 else 0 end) over ({{ by_group }}) as fql_n_summed,
        row_number() over ({{ by_group }} order by contribution desc, fql_name asc) as fql_rank_in_group
        {% else %}
        contribution as fql_total,
        1 as fql_n_summed,
        1 as fql_rank_in_group
        {% endif %}
    from fql_grouped
),

fql_ranked as (
    select
        *,
        row_number() over (partition by row_key, fql_output order by fql_total desc, fql_name asc) as fql_rank
    from fql_summed
    -- Contributions that cancel leave a rounding error, which must not count as a reason.
    where fql_rank_in_group = 1 and fql_total > 1e-15
),

fql_strongest as (
    select
        *,
        coalesce(
            {{ d.text("value_text") }},
            case when {{ d.is_whole("value") }} and abs(value) < 9e18 then {{ d.to_whole_text("value") }} end
        ) as fql_label
    from fql_ranked
    where fql_rank <= 3
),

{% set annotations %}
    {{ from_notes(features, "title", "feature") }} as fql_title,
    {{ from_notes(labels, "title", "value_text") }} as fql_label_title,
    coalesce({{ from_notes(labels + features, "reason", no_text) }}, {{ from_notes(features, "group_name", no_text) }}) as fql_heading,
    {% for field in plain_style._fields %}
    {{ from_styles(field) }} as fql_value_{{ field }},
    {{ constant(amount_style[field]) }} as fql_amount_{{ field }},
    {% endfor %}
    value as fql_value_number,
    fql_total as fql_amount_number
{% endset %}
{% set steps = [annotations] %}
{% for step in numbers.steps %}
{% set _ = steps.append(step("fql_value") ~ ",\n" ~ step("fql_amount")) %}
{% endfor %}
{% set phrases %}
    {{ portable(
        "fql_private.subject(title, number, label, unseen)",
        title="fql_title", number="fql_value_text", label="fql_label_title", unseen="is_unseen"
    ) }} as fql_subject,
    fql_amount_text{{ " || case when fql_amount_text = '1' then ' point' else ' points' end" if is_probability }} as fql_amount,
    case
        {% for output, outcome in outcomes.items() %}
        when fql_output = {{ output | literal }} then {{ outcome | literal }}
        {% endfor %}
    end as fql_outcome
{% endset %}
{{ d.with_columns("fql_phrases", "fql_strongest", steps + [phrases]) }}

select
    row_key,
    output,
    cast(fql_rank as {{ d.integer_type }}) as rank,
    feature,
    value,
    value_text,
    {{ d.boolean("value is null and value_text is null") }} as is_missing,
    fql_total as contribution,
    {{ portable(
        "fql_private.sentence(heading, subject, n_summed > 1, true, amount, outcome)",
        heading="fql_heading", subject="fql_subject", n_summed="fql_n_summed", amount="fql_amount", outcome="fql_outcome"
    ) }} as sentence,
    coalesce(fql_heading, fql_title) as reason,
    is_unseen,
    {{ no_text }} as period,
    model,
    model_id,
    cast({{ version }} as {{ d.integer_type }}) as version
    {%- for column in keep %},
    {{ column }}
    {%- endfor %}

from fql_phrases
