-- CTEs that lead from fql_source to fql_rows, which has the rows as the trees read them. Its column fql_zero is 0, and
-- raises an error if the model would refuse the row. Every walk adds it to something, so that no engine can skip it.

{% import "values" as values with context %}
{% set coded = features | selectattr("has_code") | list %}
{% set derived = features | selectattr("expression") | list %}
{% macro message(parts, text) %}{{ parts[0] | literal }} || {{ text }} || {{ parts[1] | literal }}{% endmacro %}

-- CTEs that end in `name`, which has the number of each of these features, and its text if that is needed.
{% macro read(own, source, name) %}
{% set from_text = own | selectattr("is_read_from_text") | list %}
{{ name }}_texts as (
    select
        {{ "*" if source else "1 as fql_one" }}
        {% for f in own %}
        {% if f.is_read_from_text %}
        , {{ values.written(f) }} as {{ f.text }}
        {% else %}
        , {{ (d.number_or_boolean if f.may_be_boolean else d.number)(f.column) }} as {{ f.number }}
        {% endif %}
        {% endfor %}
    {{ "from " ~ source if source }}
    {{ d.fence }}
),

{{ name }} as (
    select
        *
        {% for f in from_text %}
        , {{ values.number(f) }} as {{ f.number }}
        {% endfor %}
    from {{ name }}_texts
    {{ d.fence if from_text }}
),
{% endmacro %}
{{ read(raw_features, none if d.is_row_by_row else "fql_source", "fql_raw") }}
{% if derived %}
{% set inputs = {} %}
{% for f in features if f.is_input %}
{% set _ = inputs.update({f.feature: values.as_input(f)}) %}
{% endfor %}
fql_computed as (
    select
        *
        {% for f in derived %}
        , {{ derivation(f.feature, f.expression, inputs, d.double(infinity)) }} as {{ f.column }}
        {% endfor %}
    from fql_raw
    {{ d.fence }}
),

{{ read(derived, "fql_computed", "fql_derived") }}
{% endif %}
fql_coded as (
    select
        *
        {% for f in coded %}
        , {{ values.code(f) }} as {{ f.code }}
        {% endfor %}
        {% for scaler, own in scalers.items() %}
        -- A scaler computes in float32 if one of its columns is that, and the rest fit in it.
        , ({% for f in own %}{{ d.is_float32(f.column) }}{{ " or " if not loop.last }}{% endfor %})
        {% for f in own %}
        and {{ d.fits_float32(f.column) }}
        {% endfor %}
        as fql_is_float_{{ scaler }}
        {% endfor %}
    from {{ "fql_derived" if derived else "fql_raw" }}
    {{ d.fence if coded }}
),

fql_checked as (
    select
        *,
        case
            when row_key is null then {{ key_errors.missing | text }}
            when fql_copies > 1 then {{ message(key_errors.repeated, d.text("row_key")) }}
            {% if not trees %}
            when
                {% for table, count in row_counts.items() %}
                {{ "or " if not loop.first -}}
                (select count(*) from {{ published[table] }} where model_id = {{ model.model_id | literal }}) <> {{ count }}
                {% endfor %}
                then {{ stale_error | literal }}
            {% endif %}
            else case
            {% for f in features %}
            {% if not f.allows_missing %}
            when {{ values.is_missing(f) }} then {{ f.missing_error | literal }}
            {% endif %}
            {% if not f.allows_float32 %}
            when {{ d.is_float32(f.column) if f.is_input else "fql_is_float_%d" % f.scaler }} then {{ f.float_error | literal }}
            {% endif %}
            when {{ values.is_wrong_kind(f) }}
                then {{ message(f.kind_error, d.text(f.column)) }}
            {% for low, high in f.refused %}
            when {{ f.number }} between {{ low | double }} and {{ high | double }}{{ " and %s is null" % f.code if f.has_code }}
                then {{ message(f.number_error, d.text(f.column)) }}
            {% endfor %}
            {% if f.is_category and not f.allows_unseen %}
            when {{ f.code }} = 1 then {{ message(f.unseen_error, d.text(f.column)) }}
            {% endif %}
            {% endfor %}
            end || ' The key of that row is ' || {{ d.text("row_key") }} || '.'
        end as fql_error
    from fql_coded
),

{% macro ordinary(f) %}
{% if f.is_category %}
cast(null as {{ d.double_type }})
{%- elif f.placeholder %}
case when {{ f.code }} is null then {{ f.number }} end
{%- else %}
{{ d.without_nan(f.number) }}
{%- endif %}
{% endmacro %}
-- An array with the caller's expression for each feature.
{% macro by_feature(name, last=none) %}
{% set items = [] %}
{% for f in features %}
{% set _ = items.append("\n            " ~ caller(f)) %}
{% endfor %}
        {{ d.array(items + ([last] if last else [])) }} as {{ name }},
{% endmacro %}
fql_rows as (
    select
        {% for column in carried %}
        {{ column }},
        {% endfor %}
        {% if trees %}
        {% for f in features if not f.is_category %}
        {{ ordinary(f) }} as {{ f.x }},
        {% endfor %}
        {% for f in coded %}
        {{ f.code }},
        {% endfor %}
        {% for scaler in scalers %}
        fql_is_float_{{ scaler }},
        {% endfor %}
        {% else %}
        {% call(f) by_feature("fql_numbers") %}{{ ordinary(f) }}{% endcall %}
        {% call(f) by_feature("fql_codes") %}
        {{- "',' || cast(%s as %s) || ','" % (f.code, d.text_type) if f.has_code else "',0,'" }}
        {%- endcall %}
        {% if scalers %}
        {% call(f) by_feature("fql_floats") %}{{ "fql_is_float_%d" % f.scaler if f.scaler else "false" }}{% endcall %}
        {% endif %}
        {% endif %}
        {% if shows_values %}
        {% call(f) by_feature("fql_values", "null") %}
        {{- ordinary(f) if f.is_category else d.without_nan(f.number) }}
        {%- endcall %}
        {% if has_texts %}
        {% call(f) by_feature("fql_texts", "null") %}{{ values.shown(f) }}{% endcall %}
        {% call(f) by_feature("fql_unseens", "false") %}{{ values.is_unseen(f) if f.is_category else "false" }}{% endcall %}
        {% endif %}
        {% endif %}
        {{ d.fail("fql_error") }} as fql_zero
    from fql_checked
    {{ d.fence }}
)
