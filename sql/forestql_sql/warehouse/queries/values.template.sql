-- Reading a column's values, as rows/encode.template.sql does in DuckDB. The column's type is not known until the query
-- runs, so anything but a plain number is read from its text.

{% set day = "[0-9]{4}-[0-9]{2}-[0-9]{2}" %}
{% set clock = "[ T][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?" %}
{% set zoned = "^" ~ day ~ clock ~ "(Z| UTC|[+-][0-9]{2}(:?[0-9]{2})?)$" %}
{% set band_end = "-?(inf|(0|[1-9][0-9]*)([.][0-9]*[1-9])?)" %}
{% set forms = {
    "period": "^[0-9]{4}(-[0-9]{2}|Q[1-4]|-[0-9]{2}-[0-9]{2}/" ~ day ~ ")$",
    "interval": "^([(]|\\[)" ~ band_end ~ "," ~ band_end ~ "([)]|\\])$"
} %}

{% macro written(f) %}
{% if f.is_time %}
{{ d.time_text(f.column) }}
{%- elif f.value_type == "interval" %}
replace(replace(replace(replace({{ d.text(f.column) }}, ' ', ''), '.0,', ','), '.0]', ']'), '.0)', ')')
{%- else %}
{{ d.text(f.column) }}
{%- endif %}
{% endmacro %}

-- Microseconds since 1970. A time without a zone is in UTC.
{% macro microseconds(text, with_zone=true, without_zone=true) %}
{% set zoned_text %}
case
    {% if with_zone %}
    when {{ d.matches(text, zoned) }} then {{ text }}
    {% endif %}
    {% if without_zone %}
    when {{ d.matches(text, "^" ~ day ~ "$") }} then {{ text }} || ' 00:00:00Z'
    when {{ d.matches(text, "^" ~ day ~ "[ T][0-9]{2}:[0-9]{2}$") }} then {{ text }} || ':00Z'
    when {{ d.matches(text, "^" ~ day ~ clock ~ "$") }} then {{ text }} || 'Z'
    {% endif %}
end
{%- endset %}
{{ d.to_microseconds(zoned_text) }}
{%- endmacro %}

-- A duration as pandas, PostgreSQL, DuckDB or Spark writes it.
{% macro seconds(text) %}
{% macro part(pattern) %}coalesce({{ d.to_double(d.extract(text, pattern)) }}, 0){% endmacro %}
{% set time = "[0-9]+:[0-9]{2}:[0-9]{2}([.][0-9]+)?" %}
case
    when {{ d.matches(text, "^(-?[0-9]+ days?( [+]?%s)?|%s|INTERVAL '[0-9]+ %s' DAY TO SECOND)$" % (time, time, time)) }}
        then
            86400 * {{ part("(-?[0-9]+) [d0-9]") }} + 3600 * {{ part("([0-9]+):") }}
            + 60 * {{ part(":([0-9]+):") }} + {{ part(":[0-9]+:([0-9.]+)") }}
end
{%- endmacro %}

-- The number that a value stands for: NaN if it is NaN, and NULL if it is NULL or stands for none.
{% macro number(f) %}
{% if f.is_category and f.is_time %}
{% set has_zone = f.value_type == "timestamptz" %}
{{ microseconds(f.text, has_zone or not d.has_times_without_zones, not has_zone) }}
{%- elif f.value_type == "duration" %}
{{ seconds(f.text) }}
{%- else %}
case
    {% if f.text_labels %}
    -- Text matches text as it stands. Otherwise 1, 1.0 and true are one label.
    when {{ d.is_text(f.column) }} then null
    {% endif %}
    when {{ d.is_float32(f.column) }} then {{ d.to_float32(f.text) }}
    when {{ d.matches("lower(%s)" % f.text, d.number_pattern) }}
        then {{ d.to_double("trim(%s)" % f.text) }}
    {% if f.is_category %}
    when lower({{ f.text }}) in ('true', 't', 'yes', 'y') then 1
    when lower({{ f.text }}) in ('false', 'f', 'no', 'n') then 0
    {% else %}
    else {{ microseconds(f.text) }} {{ {"s": "/ 1000000", "ms": "/ 1000", "us": "", "ns": "* 1000"}[f.time_unit] }}
    {% endif %}
end
{%- endif %}
{% endmacro %}

{% macro is_missing(f) %}
({{ f.column }} is null or ({{ f.number }} is not null and {{ d.without_nan(f.number) }} is null))
{%- endmacro %}

{% macro is_wrong_kind(f) %}
{% if f.is_category %}
{{ f.code }} = -2
{%- else %}
{{ d.may_hold_words(f.column) ~ " and " if not f.is_read_from_text }}{{ f.number }} is null and {{ f.column }} is not null
{%- endif %}
{% endmacro %}

{% macro lookup(subject, codes, write) %}
case {{ subject }}
    {% for label, code in codes.items() %}
    when {{ write(label) }} then {{ code }}
    {% endfor %}
end
{%- endmacro %}

-- 0 for a missing value, 1 for a placeholder or an unseen label, and 2 or more for a label. -2 is for the wrong kind of
-- value.
{% macro code(f) %}
{% if not f.is_category %}
case
    when {{ is_missing(f) }} then 0
    {% if f.placeholder %}
    when {{ f.number }} between {{ f.placeholder[0] | double }} and {{ f.placeholder[1] | double }} then 1
    {% endif %}
end
{%- else %}
coalesce(
    case when {{ is_missing(f) }} then 0 end,
    {% if f.codes_by_text %}
    {{ lookup(f.text, f.codes_by_text, d.literal) }},
    {% endif %}
    {% if f.codes_by_trimmed_text %}
    case when {{ d.drops_trailing_spaces(f.column) }} then {{ lookup(f.text, f.codes_by_trimmed_text, d.literal) }} end,
    {% endif %}
    {% if f.codes_by_number %}
    {{ lookup(f.number, f.codes_by_number, d.double) }},
    {% endif %}
    {% if f.value_type in forms %}
    case when not {{ d.matches(f.text, forms[f.value_type]) }} then -2 end,
    {% elif not f.text_labels or f.is_time or f.value_type == "duration" %}
    case when {{ f.number }} is null then -2 end,
    {% endif %}
    {% if f.value_type == "code" %}
    case when not ({{ d.is_whole(f.number) }}) then -2 end,
    {% endif %}
    1
)
{%- endif %}
{% endmacro %}

-- A label that changes no score may be personal data, so the query lacks it, and cannot tell it from an unseen one.
{% macro is_unseen(f) %}
{% if f.is_input and not f.labels %}
false
{%- elif f.has_hidden_labels %}
case when {{ f.code }} <> 1 then false end
{%- else %}
{{ f.code }} = 1
{%- endif %}
{% endmacro %}

{% macro as_microseconds(f) %}
round({{ d.without_nan(f.number) }} * {{ {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}[f.time_unit or "us"] | double }})
{%- endmacro %}

-- The value that derived features are computed from, as in model/columns.py.
{% macro as_input(f) %}
{% if f.value_type in ["timestamp", "timestamptz"] %}
{{ portable("x::timestamp", x=d.from_microseconds(as_microseconds(f))) }}
{%- else %}
{{ f.text if f.text_labels else d.without_nan(f.number) }}
{%- endif %}
{% endmacro %}

-- As value_text in fql.explain.
{% macro shown(f) %}
{% if f.is_category %}
case
    {% for code, label in f.respelt.items() %}
    when {{ f.code }} = {{ code }} then {{ label | literal }}
    {% endfor %}
    when {{ f.code }} > 0 then {{ d.text(f.column) }}
end
{%- elif f.value_type == "timestamp" and f.time_unit %}
{% set count = as_microseconds(f) %}
case
    when {{ count }} between -62135596800e6 and 253402300799e6
        then {{ portable("regexp_replace(x, '( 00:00:00)?[.]0*$|0+$', '')", x=d.from_microseconds(count)) }}
    when not {{ is_missing(f) }} then {{ f.text }}
end
{%- else %}
cast(null as {{ d.text_type }})
{%- endif %}
{% endmacro %}
