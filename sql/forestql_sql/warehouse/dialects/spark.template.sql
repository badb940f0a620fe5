-- Spark SQL 4, and Databricks.

{% set limits = {"nested steps": (100, "spark.sql.analyzer.maxIterations")} %}
{% set has_times_without_zones = false %}

{% macro is_text(column) %}typeof({{ column }}) rlike '^(string|char|varchar)'{% endmacro %}
{% macro is_float32(column) %}typeof({{ column }}) = 'float'{% endmacro %}
{% macro fits_float32(column) %}typeof({{ column }}) in ('float', 'tinyint', 'smallint', 'boolean'){% endmacro %}

{% macro text(column) %}cast(cast(cast({{ column }} as string) as binary) as string){% endmacro %}
{% macro time_text(column) %}
case
    when typeof({{ column }}) = 'timestamp'
        then date_format(try_cast({{ column }} as timestamp), 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX')
    else {{ text(column) }}
end
{%- endmacro %}
-- Spark would read a timestamp as seconds, and '30d' as 30.
{% macro number(column) %}
case
    when typeof({{ column }}) rlike 'string|char|time' and cast({{ column }} as string) rlike '(?i)[0-9.][df] *$|:' then null
    else try_cast({{ column }} as double)
end
{%- endmacro %}

-- Its floor gives a bigint, and fails for a number that is too large for one.
{% macro is_whole(number) %}{{ number }} = rint({{ number }}){% endmacro %}
{% macro to_microseconds(text) %}cast(unix_micros(try_cast({{ text }} as timestamp)) as double){% endmacro %}
-- Other ways to write a time go through the session's zone, in which one hour of each year happens twice.
{% macro from_microseconds(number) %}
to_csv(
    struct(timestamp_micros(cast({{ number }} as bigint))),
    map('timeZone', 'UTC', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')
)
{%- endmacro %}

{% macro fail(message) %}case when {{ message }} is null then 0 else raise_error({{ message }}) end{% endmacro %}

-- Without it, Spark would shuffle every row and tree at each level of a large model.
{% macro small_side_hint(alias) %} /*+ broadcast({{ alias }}) */{% endmacro %}

{% macro array(items) %}array({{ items | join(", ") }}){% endmacro %}
{% macro item(array, position, type) %}{{ array }}[{{ position }}]{% endmacro %}

{% macro each_item(columns, source, array, name) %}
select {{ (columns + ["explode(%s) as %s" % (array, name)]) | join(", ") }}
from {{ source }}
{%- endmacro %}

-- The range must not be empty.
{% macro each_integer(columns, source, start, stop, name) %}
{{ each_item(columns, source, "sequence(%s, %s - 1)" % (start, stop), name) }}
{%- endmacro %}
