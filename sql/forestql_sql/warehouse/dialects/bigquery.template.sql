-- BigQuery. This follows its documentation, and has not been run.

-- A query may have 1 MB, but one that is saved as a view only 256 K.
{% set limits = {"bytes": (1000000, "the longest unresolved query"), "columns": (10000, "the most in a result")} %}
{% set partitions_by_floats = false %}
{% set integer_type = "int64" %}
{% set boolean_type = "bool" %}
{% set double_type = "float64" %}

{% macro text(column) %}collate(cast({{ column }} as string), ''){% endmacro %}
{% macro number(column) %}safe_cast({{ column }} as float64){% endmacro %}
{% macro number_or_boolean(column) %}
case cast({{ column }} as string) when 'true' then 1 when 'false' then 0
else safe_cast(cast({{ column }} as string) as float64) end
{%- endmacro %}

{% macro to_double(text) %}safe_cast({{ text }} as float64){% endmacro %}
{% macro to_float32(text) %}{{ to_double(text) }}{% endmacro %}
{% macro to_microseconds(text) %}cast(unix_micros(safe_cast({{ text }} as timestamp)) as float64){% endmacro %}
{% macro from_microseconds(number) %}
format_timestamp('%F %H:%M:%E6S', timestamp_micros(cast({{ number }} as int64)), 'UTC')
{%- endmacro %}
{% macro without_nan(number) %}if(is_nan({{ number }}), null, {{ number }}){% endmacro %}

{% macro item(array, position, type) %}{{ array }}[offset({{ position }})]{% endmacro %}

{% macro each_item(columns, source, array, name) %}
select {{ (columns + [name]) | join(", ") }}
from {{ source }}
cross join unnest({{ array }}) as {{ name }}
{%- endmacro %}

{% macro each_integer(columns, source, start, stop, name) %}
{{ each_item(columns, source, "generate_array(%s, %s - 1)" % (start, stop), name) }}
{%- endmacro %}
