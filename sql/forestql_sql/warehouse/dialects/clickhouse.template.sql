-- ClickHouse, with its default settings.

{% set limits = {"bytes": (262144, "max_query_size"), "nested steps": (100, "max_subquery_depth")} %}
-- It works out both branches of a CASE for every row, so joins are soon faster.
{% set max_inline_bytes = 60000 %}
{% set has_times_without_zones = false %}
{% set double_type = "Nullable(Float64)" %}
{% set integer_type = "Nullable(Int32)" %}
{% set boolean_type = "Nullable(Bool)" %}
{% set text_type = "Nullable(String)" %}

{% macro double(number) %}{{ number | with_exponent if number is finite else number }}{% endmacro %}
{% macro boolean(condition) %}toBool({{ condition }}){% endmacro %}

{% macro has_type(column, pattern) %}match(toTypeName({{ column }}), '{{ pattern }}'){% endmacro %}
{% macro is_text(column) %}{{ has_type(column, "String|Enum") }}{% endmacro %}
{% macro is_float32(column) %}{{ has_type(column, "Float32") }}{% endmacro %}
{% macro fits_float32(column) %}{{ has_type(column, "Float32|Int8|Int16|Bool") }}{% endmacro %}

{% macro text(column) %}cast(toString({{ column }}) as Nullable(String)){% endmacro %}
{% macro time_text(column) %}
if({{ has_type(column, "DateTime") }}, toString(toDateTime64({{ column }}, 6), 'UTC') || 'Z', {{ text(column) }})
{%- endmacro %}
{% macro number(column) %}
if({{ has_type(column, "String|Enum|Date") }}, {{ to_double("trim(toString(%s))" % column) }}, toFloat64({{ column }}))
{%- endmacro %}

{% macro to_double(text) %}toFloat64OrNull({{ text }}){% endmacro %}
{% macro to_float32(text) %}toFloat64(toFloat32OrNull({{ text }})){% endmacro %}
{% macro to_microseconds(text) %}
toFloat64(toUnixTimestamp64Micro(parseDateTime64BestEffortOrNull({{ text }}, 6, 'UTC')))
{%- endmacro %}
{% macro from_microseconds(number) %}
toString(fromUnixTimestamp64Micro(accurateCastOrNull({{ number }}, 'Int64'), 'UTC'))
{%- endmacro %}
{% macro to_whole_text(number) %}toString(accurateCastOrNull({{ number }}, 'Int64')){% endmacro %}
{% macro without_nan(number) %}if(isNaN({{ number }}), null, {{ number }}){% endmacro %}

-- throwIf takes only a constant message, but a failed conversion quotes its input.
{% macro fail(message) %}toInt32(toFloat64(ifNull({{ message }}, '0'))){% endmacro %}

{% macro is_new(key, table) %}{{ key }} is null or {{ key }} not in (select row_key from {{ table }}){% endmacro %}

{% macro each_item(columns, source, array, name) %}
select {{ (columns + ["arrayJoin(%s) as %s" % (array, name)]) | join(", ") }}
from {{ source }}
{%- endmacro %}
