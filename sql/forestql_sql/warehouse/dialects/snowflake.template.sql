-- Snowflake. This follows its documentation, and has not been run.

{% set limits = {"bytes": (1000000, "the longest statement that it can retry")} %}
{% set max_inline_bytes = 500000 %}
{% set text_type = "varchar" %}

-- A bare number would be a fixed-point NUMBER.
{% macro double(number) %}'{{ number }}'::double{% endmacro %}

{% macro type_name(column) %}typeof(to_variant({{ column }})){% endmacro %}
{% macro is_text(column) %}{{ type_name(column) }} = 'VARCHAR'{% endmacro %}

-- A double is written with all of its digits only as JSON.
{% macro text(column) %}
collate(iff({{ type_name(column) }} = 'DOUBLE', to_json(to_variant({{ column }})), {{ column }}::varchar), '')
{%- endmacro %}
{% macro time_text(column) %}
case {{ type_name(column) }}
    {% for type, format in {
        "DATE": "", "TIMESTAMP_NTZ": " HH24:MI:SS.FF6", "TIMESTAMP_LTZ": " HH24:MI:SS.FF6TZH:TZM",
        "TIMESTAMP_TZ": " HH24:MI:SS.FF6TZH:TZM"
    }.items() %}
    when '{{ type }}' then to_varchar(as_{{ type | lower }}(to_variant({{ column }})), 'YYYY-MM-DD{{ format }}')
    {% endfor %}
    else {{ text(column) }}
end
{%- endmacro %}
{% macro number(column) %}to_variant({{ column }})::double{% endmacro %}

{% macro to_microseconds(text) %}date_part(epoch_microsecond, try_to_timestamp_tz({{ text }}))::double{% endmacro %}
{% macro from_microseconds(number) %}
to_varchar(to_timestamp_ntz(({{ number }})::bigint, 6), 'YYYY-MM-DD HH24:MI:SS.FF6')
{%- endmacro %}
{% macro log10(number) %}log(10, {{ number }}){% endmacro %}

-- It has no function that raises an error, but a failed cast quotes its input.
{% macro fail(message) %}coalesce(({{ message }})::integer, 0){% endmacro %}

-- An array constant holds fixed-point numbers, and text keeps every digit.
{% macro doubles(numbers) %}split('{{ numbers | join(",") }}', ','){% endmacro %}
{% macro item(array, position, type) %}get({{ array }}, {{ position }})::{{ type }}{% endmacro %}

{% macro each_item(columns, source, array, name) %}
select {{ (columns + ["fql_each.value::integer as %s" % name]) | join(", ") }}
from {{ source }}, lateral flatten(input => {{ array }}) as fql_each
{%- endmacro %}

{% macro each_integer(columns, source, start, stop, name) %}
{{ each_item(columns, source, "array_generate_range(%s, %s)" % (start, stop), name) }}
{%- endmacro %}
