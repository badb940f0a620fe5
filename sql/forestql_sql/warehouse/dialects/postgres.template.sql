-- PostgreSQL 15 and later.

{% set limits = {"columns": (1600, "the most in a table or view"), "bytes in a name": (63, "NAMEDATALEN")} %}
-- Beyond this, planning takes seconds.
{% set max_inline_bytes = 12000000 %}
{% set is_row_by_row = true %}
{% set fence = "offset 0" %}
{% set planned_once = " materialized" %}
{% set double_type = "float8" %}
{% set text_type = "text" %}

-- A bare number would be a numeric, whose arithmetic is slow.
{% macro double(number) %}'{{ number }}'::float8{% endmacro %}

{% macro is_one_of(column, types) %}pg_typeof({{ column }}) = any('{{ "{" ~ types ~ "}" }}'::regtype[]){% endmacro %}
{% macro is_text(column) %}not {{ is_one_of(column, "int2,int4,int8,numeric,float4,float8,bool") }}{% endmacro %}
{% macro drops_trailing_spaces(column) %}{{ is_one_of(column, "bpchar") }}{% endmacro %}
{% macro is_float32(column) %}{{ is_one_of(column, "float4") }}{% endmacro %}
{% macro fits_float32(column) %}{{ is_one_of(column, "float4,int2,bool") }}{% endmacro %}

{% macro text(column) %}({{ column }}::text collate "C"){% endmacro %}
-- JSON is in ISO 8601 under any DateStyle.
{% macro time_text(column) %}((to_json({{ column }}) #>> '{}') collate "C"){% endmacro %}
-- Only a type of text keeps the space. The planner works this out once, while pg_typeof is called for every row.
{% macro may_hold_words(column) %}(case when false then {{ column }} else ' 1' end)::text = ' 1'{% endmacro %}
-- The cast's own error would not name the column.
{% macro unless_words(column) %}
when {{ may_hold_words(column) }} and {{ column }}::text collate "C" !~* '{{ d.number_pattern }}' then null
{%- endmacro %}
-- The first cast is never run. For a type such as date, its error is clearer than the test's.
{% macro number(column) %}
case when false then {{ column }}::float8 {{ unless_words(column) }} else {{ column }}::float8 end
{%- endmacro %}
-- A boolean cannot be cast to a number, but any type can be compared with '0' and cast to text.
{% macro number_or_boolean(column) %}
case
    when {{ column }} = '0' then 0
    when {{ column }} = '1' then 1
    {{ unless_words(column) }}
    when {{ is_float32(column) }} then {{ column }}::text::float4::float8
    else {{ column }}::text::float8
end
{%- endmacro %}

{% macro to_double(text) %}({{ text }})::float8{% endmacro %}
{% macro to_float32(text) %}({{ text }})::float4::float8{% endmacro %}
{% macro to_microseconds(text) %}(extract(epoch from ({{ text }})::timestamptz) * 1000000)::float8{% endmacro %}
{% macro from_microseconds(number) %}
to_char(timestamp 'epoch' + (({{ number }})::bigint || ' microseconds')::interval, 'YYYY-MM-DD HH24:MI:SS.US')
{%- endmacro %}
{% macro extract(text, pattern) %}substring({{ text }} from {{ pattern | literal }}){% endmacro %}

-- Plain SQL has no function that raises an error, but a failed cast quotes its input.
{% macro fail(message) %}coalesce(({{ message }})::integer, 0){% endmacro %}

-- The join that works out `n_rows` results for each row of fql_source, from the caller's CTEs.
--
-- PostgreSQL compiles a query to machine code (JIT) if it expects it to be costly, which for a model takes far longer than
-- it saves. So the subquery is made to look cheap: the planner expects to reach the limit within the first part of the
-- union, which in fact is empty.
{% macro for_each_row(columns, n_rows) %}
cross join lateral (
select
    {% for name, type in columns.items() %}
    null::{{ type }} as {{ name }}{{ "," if not loop.last }}
    {% endfor %}
from generate_series(1, 1000000000)
where (select false)
union all (
{{ caller() }}
select
    {% for name, type in columns.items() %}
    {{ name }}{{ ' collate "default"' if type == "text" }}{{ "," if not loop.last }}
    {% endfor %}
from fql_result
)
limit {{ n_rows }}
) as fql_row
{%- endmacro %}

-- A table of millions of rows is costly all the same. But a row of VALUES that has a subquery in it is never compiled. The
-- second row keeps the planner from doing away with the VALUES.
{% macro walking(expressions) %}
{% set source %}
(
    select fql_trees.*
    from fql_rows
    cross join lateral (
        values (0 in (select 0), {{ expressions | join(", ") }}), (null{{ ", null" * expressions | length }})
    ) as fql_trees
    limit 1
) as fql_walked
{%- endset %}
{% set names %}{% for _ in expressions %}column{{ loop.index + 1 }} {% endfor %}{% endset %}
{{ caller(source, names.split()) }}
{%- endmacro %}

-- Inside VALUES, an IN list is searched from start to end. This is a binary search among the ranges from each code
-- to the next integer.
{% macro is_among(code, codes) %}
{% if codes | length > 12 %}
{% set ends %}{% for each in codes %}{{ each }} {{ each + 1 }} {% endfor %}{% endset %}
width_bucket({{ code }}, {{ d.integers(ends.split()) }}) & 1 = 1
{%- else %}
{{ code }} in ({{ codes | join(", ") }})
{%- endif %}
{% endmacro %}

-- The planner would write each column's expression out again wherever it is used. A fence around the whole query would stop
-- that too, but would also keep a filter from reaching the table.
-- All steps are in one query, since the planner copies the source, trees and all, for each query around it.
{% macro with_columns(name, source, steps) %}
{{ name }} as (
select * from {{ source }}
{% for step in steps %}
cross join lateral (select
{{ step }}
offset 0) as {{ name }}_{{ loop.index }}
{% endfor %}
)
{%- endmacro %}

{% macro array(items) %}array[{{ items | join(", ") }}]{% endmacro %}
{% macro integers(numbers) %}'{{ "{" ~ numbers | join(",") ~ "}" }}'::integer[]{% endmacro %}
{% macro doubles(numbers) %}'{{ "{" ~ numbers | join(",") ~ "}" }}'::float8[]{% endmacro %}
{% macro item(array, position, type) %}({{ array }})[{{ position }} + 1]{% endmacro %}

{% macro each_integer(columns, source, start, stop, name) %}
select {{ (columns + ["generate_series(%s, %s - 1) as %s" % (start, stop, name)]) | join(", ") }}
from {{ source }}
{%- endmacro %}
