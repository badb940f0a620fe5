-- Small parts that several queries use.

{% macro numbered(prefix, count) %}{% for position in range(count) %}{{ prefix }}_{{ position }} {% endfor %}{% endmacro %}

-- The CTE fql_result, with one row for each output. `by_output` gives each of its new columns, as a column per output.
{% macro each_output(columns, source, by_output) %}
fql_result as (
    select
        {% for column in columns %}
        {{ column }},
        {% endfor %}
        {% for name, choices in by_output.items() %}
        {{ choices[0] if choices | length == 1 else d.item(d.array(choices), "fql_output", d.double_type) }} as {{ name }},
        {% endfor %}
        {% if outputs | length == 1 %}
        0 as fql_output
    from {{ source }}
        {% else %}
        fql_output
    from (
        {{ d.each_item(
            (columns + by_output.values() | sum(start=[])) | unique(true) | list,
            source, d.integers(range(outputs | length)), "fql_output"
        ) }}
    ) as fql_by_output
        {% endif %}
)
{% endmacro %}
