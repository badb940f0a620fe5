-- DuckDB, without the macros of a store.

-- Planning a long CASE takes more time than the joins that it saves.
{% set max_inline_bytes = 150000 %}
{% set text_type = "varchar" %}

{% macro is_text(column) %}regexp_matches(typeof({{ column }}), '^(VARCHAR|ENUM)'){% endmacro %}
{% macro is_float32(column) %}typeof({{ column }}) = 'FLOAT'{% endmacro %}
{% macro fits_float32(column) %}regexp_matches(typeof({{ column }}), '^(FLOAT|U?(TINY|SMALL)INT|BOOLEAN)$'){% endmacro %}

{% macro text(column) %}({{ column }}::varchar collate "binary"){% endmacro %}
{% macro to_microseconds(text) %}epoch_us(try_cast({{ text }} as timestamptz))::double{% endmacro %}
{% macro from_microseconds(number) %}strftime(make_timestamp({{ number }}::bigint), '%Y-%m-%d %H:%M:%S.%f'){% endmacro %}
