-- What the queries need from a dialect. Each dialect's file replaces whatever differs there. `portable` has sqlglot
-- translate an expression from DuckDB's SQL, and `d` is the dialect itself.

-- The most that a query may have, each with the name of its limit.
{% set limits = {} %}
-- A model is written into the query if that leaves the query no longer than this.
{% set max_inline_bytes = 250000 %}
-- Whether each row is worked out in a subquery of its own, which the dialect's macro for_each_row then writes. Otherwise,
-- all rows go through together, by their keys.
{% set is_row_by_row = false %}
-- What ends a CTE whose columns must be computed once, and not wherever they are used.
{% set fence = "" %}
-- What follows the AS of a long CTE, so that the planner does not copy it for each query around it.
{% set planned_once = "" %}
{% set number_pattern = "^ *([+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[0-9]+)?|nan|[+-]?inf(inity)?) *$" %}
{% set has_times_without_zones = true %}
{% set partitions_by_floats = true %}
{% set double_type = "double" %}
{% set integer_type = "integer" %}
{% set boolean_type = "boolean" %}
{% set text_type = "string" %}

{% macro double(number) %}
{{ number | with_exponent if number is finite else "cast('%s' as %s)" % (number, d.double_type) }}
{%- endmacro %}

{% macro boolean(condition) %}({{ condition }}){% endmacro %}

-- A column's type.
{% macro is_text(column) %}typeof({{ column }}) = 'STRING'{% endmacro %}
{% macro may_hold_words(column) %}true{% endmacro %}
{% macro drops_trailing_spaces(column) %}false{% endmacro %}
{% macro is_float32(column) %}false{% endmacro %}
{% macro fits_float32(column) %}false{% endmacro %}

-- A column's value. Text must compare by its bytes, whatever the column's collation.
{% macro text(column) %}cast({{ column }} as {{ d.text_type }}){% endmacro %}
{% macro time_text(column) %}{{ d.text(column) }}{% endmacro %}
{% macro number(column) %}try_cast({{ column }} as {{ d.double_type }}){% endmacro %}
{% macro number_or_boolean(column) %}{{ d.number(column) }}{% endmacro %}

-- Conversions. They are given only text that has the right form.
{% macro to_double(text) %}try_cast({{ text }} as {{ d.double_type }}){% endmacro %}
{% macro to_float32(text) %}cast(try_cast({{ text }} as float) as {{ d.double_type }}){% endmacro %}
{% macro to_whole_text(number) %}{{ portable("x::bigint::varchar", x=number) }}{% endmacro %}
{% macro is_among(code, codes) %}{{ code }} in ({{ codes | join(", ") }}){% endmacro %}
{% macro is_whole(number) %}{{ number }} = floor({{ number }}){% endmacro %}
{% macro log10(number) %}log10({{ number }}){% endmacro %}
{% macro without_nan(number) %}nullif({{ number }}, cast('NaN' as {{ d.double_type }})){% endmacro %}
{% macro matches(text, pattern) %}{{ portable("regexp_matches(x, y)", x=text, y=pattern | literal) }}{% endmacro %}
{% macro extract(text, pattern) %}{{ portable("regexp_extract(x, y, 1)", x=text, y=pattern | literal) }}{% endmacro %}

-- The integer 0 if the message is NULL, and otherwise an error that shows it.
{% macro fail(message) %}case when {{ message }} is null then 0 else error({{ message }}) end{% endmacro %}

{% macro small_side_hint(alias) %}{% endmacro %}
-- Given the long expressions that walk the trees for fql_rows, it tells the caller what to select from, and what to select.
{% macro walking(expressions) %}{{ caller("fql_rows", expressions) }}{% endmacro %}

-- CTEs that end in `name`, which has the source's columns and those of each step. A step may read those before it.
{% macro with_columns(name, source, steps) %}
{% for step in steps %}
{{ name }}{{ "_%d" % loop.index if not loop.last }} as (
select *,
{{ step }}
from {{ source if loop.first else "%s_%d" % (name, loop.index0) }}
){{ "," if not loop.last }}
{% endfor %}
{%- endmacro %}

-- Whether a table of results lacks this key.
{% macro is_new(key, table) %}
not exists (select 1 from {{ table }} as fql_old where fql_old.row_key = {{ key }})
{%- endmacro %}

-- Arrays. Positions count from 0.
{% macro array(items) %}[{{ items | join(", ") }}]{% endmacro %}
{% macro integers(numbers) %}{{ d.array(numbers) }}{% endmacro %}
{% macro doubles(numbers) %}{{ d.array(numbers | map("double")) }}{% endmacro %}
{% macro item(array, position, type) %}{{ array }}[{{ position }} + 1]{% endmacro %}

-- A query with one row for each item of an array, or for each integer from `start` to before `stop`.
{% macro each_item(columns, source, array, name) %}
select {{ (columns + ["unnest(%s) as %s" % (array, name)]) | join(", ") }}
from {{ source }}
{%- endmacro %}

{% macro each_integer(columns, source, start, stop, name) %}
{{ d.each_item(columns, source, "range(%s, %s)" % (start, stop), name) }}
{%- endmacro %}
