-- The frame of `predict` and `explain`. They fill in the block `steps` with CTEs that end in fql_result, which has the
-- `computed` columns and `n_results` rows for each input row, and the block `columns` with what the user sees.

{% macro all_steps() %}
{% include "rows" %},

{{ self.steps() }}
{% endmacro %}
with fql_source as (
    select
        {{ key }} as row_key,
        {% for column in keep %}
        fql_table.{{ column }} as fql_kept_{{ loop.index }},
        {% endfor %}
        {% for f in raw_features %}
        {{ columns[f.position] }} as {{ f.column }},
        {% endfor %}
        -- The window is by the key alone, so a filter on the key still reaches the table.
        count(*) over (partition by {{ key }}) as fql_copies
    from {{ table }} as fql_table
){{ "," if not d.is_row_by_row }}

{% if not d.is_row_by_row %}
{{ all_steps() }}
{% endif %}
select
    row_key,
    {{ self.columns() | trim }}
    {%- for column in keep %},
    fql_kept_{{ loop.index }} as {{ column }}
    {%- endfor %}

{% if d.is_row_by_row %}
from fql_source
{% call d.for_each_row(computed, n_results) %}
with {{ all_steps() }}
{% endcall %}
{% else %}
from fql_result
{% endif %}
