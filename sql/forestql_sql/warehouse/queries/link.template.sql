-- A model's link, with a column for each sum of trees. model/links.py is the same in Python, and store/link_context.py
-- describes a step.
--
-- The CTEs lead from fql_linked_0 to fql_linked_N, for N steps. In fql_linked_n, the column fql_xn_p is the value at position
-- p. With moves there is a row for each feature, and its contribution fql_moven_p is stretched along with the value.

-- A binary search for the line that x is on.
{% macro curve(x, xs, ys) %}
{% if xs | length > 2 %}
{% set middle = xs | length // 2 %}
case when {{ x }} <= {{ xs[middle] | double }} then {{ curve(x, xs[:middle + 1], ys[:middle + 1]) }}
else {{ curve(x, xs[middle:], ys[middle:]) }} end
{%- elif ys[0] == ys[1] %}
{{ ys[0] | double }}
{%- else %}
{{ ys[0] | double }} + {{ ((ys[1] - ys[0]) / (xs[1] - xs[0])) | double }} * ({{ x }} - {{ xs[0] | double }})
{%- endif %}
{% endmacro %}

{% macro result(step, p, x, total) %}
{% set function = step.function[p] %}
{% if function == "softmax" %}
{{ portable("exp(x - total)", x=x, total=total) }}
{%- elif function == "normalize" %}
case when {{ total }} = 0 then {{ (1 / step.group.count(step.group[p])) | double }} else {{ x }} / {{ total }} end
{%- elif function == "curve" %}
{% set xs, ys = step.knots[p] %}
case
    when {{ x }} <= {{ xs[0] | double }} then {{ ys[0] | double }}
    when {{ x }} >= {{ xs[-1] | double }} then {{ ys[-1] | double }}
    else {{ curve(x, xs, ys) }}
end
{%- elif function in ["log", "logit"] %}
{{ portable("fql_private.clipped_link('%s', x, epsilon)" % function, x=x, epsilon=step.epsilon[p] | double) }}
{%- else %}
{{ portable("fql_private.link('%s', x)" % function, x=x) }}
{%- endif %}
{% endmacro %}

{% macro slope(step, p, x, total, y) %}
{% set function, before = step.function[p], "(%s)" % step.before[p] | double %}
{% if function == "identity" %}
1
{%- elif function == "softmax" %}
{% set log_before = "(%s)" % (step.before[p] - step.total_before[p]) | double %}
{{ portable("fql_private.logarithmic_mean(one, x - total)", one=log_before, x=x, total=total) }}
{%- elif function == "normalize" %}
coalesce(2 / nullif({{ step.total_before[p] | double }} + {{ total }}, 0), 0)
{%- elif function in ["log", "logit", "curve"] %}
case
    when abs({{ x }} - {{ before }}) > 1e-9 then ({{ y }} - {{ step.result_before[p] | double }}) / ({{ x }} - {{ before }})
    else {{ step.tangent[p] | double }}
end
{%- else %}
{{ portable("fql_private.link_slope('%s', one, x)" % function, one=before, x=x) }}
{%- endif %}
{% endmacro %}

-- The caller's expression for each position whose entry in a list is `wanted`.
{% macro over(entries, wanted, separator=" + ") %}
{% set comma = joiner(separator) %}
{% for entry in entries %}{% if entry == wanted %}{{ comma() }}{{ caller(loop.index0) }}{% endif %}{% endfor %}
{%- endmacro %}

{% macro adding(name, source) %}
{% set columns = caller() %}
{{ name }} as (
    select
        *
{{ columns }}
    from {{ source }}
    {{ d.fence if columns | trim }}
),
{% endmacro %}

{% macro steps(columns, with_moves) %}
{% for step in link_steps %}
{% set n, positions = loop.index, range(step.function | length) %}
{% set groups = step.joint_groups %}
{% macro x(p) %}
{% if step.is_scaled %}
(fql_x{{ n - 1 }}_{{ p }} * {{ step.factor[p] | double }} + {{ step.shift[p] | double }})
{%- else %}
fql_x{{ n - 1 }}_{{ p }}
{%- endif %}
{% endmacro %}
{% macro total(p) %}fql_total{{ n }}_{{ step.group[p] }}{% endmacro %}
{% macro y(p) %}fql_y{{ n }}_{{ p }}{% endmacro %}
{% macro move(p) %}fql_move{{ n - 1 }}_{{ p }} * {{ step.factor[p] | double }} * fql_slope{{ n }}_{{ p }}{% endmacro %}
{% macro share(p) %}
{{ "fql_slope%d_%d" % (n, p) if step.function[p] == "softmax" else "(%s + %s)" % (y(p), step.result_before[p] | double) }}
{%- endmacro %}

-- Softmax takes the largest input out before it adds up, so that nothing overflows.
{% call adding("fql_largest_%d" % n, "fql_linked_%d" % (n - 1)) %}
        {% for g in groups if step.function[g] == "softmax" %}
        , greatest({% call(p) over(step.group, g, ", ") %}{{ x(p) }}{% endcall %}) as fql_largest{{ n }}_{{ g }}
        {% endfor %}
{% endcall %}

{% call adding("fql_totals_%d" % n, "fql_largest_%d" % n) %}
        {% for g in groups %}
        {% set largest = "fql_largest%d_%d" % (n, g) %}
        {% if step.function[g] == "softmax" %}
        , {{ largest }} + ln({% call(p) over(step.group, g) %}
            {{- portable("exp(x - largest)", x=x(p), largest=largest) }}
        {%- endcall %}) as {{ total(g) }}
        {% else %}
        , {% call(p) over(step.group, g) %}{{ x(p) }}{% endcall %} as {{ total(g) }}
        {% endif %}
        {% endfor %}
{% endcall %}

{% call adding("fql_results_%d" % n, "fql_totals_%d" % n) %}
        {% for p in positions %}
        , {{ result(step, p, x(p), total(p)) }} as {{ y(p) }}
        {% endfor %}
{% endcall %}

{% if with_moves %}
{% call adding("fql_slopes_%d" % n, "fql_results_%d" % n) %}
        {% for p in positions %}
        , {{ slope(step, p, x(p), total(p), y(p)) }} as fql_slope{{ n }}_{{ p }}
        {% endfor %}
{% endcall %}

-- What a feature gives to some classes, it takes from the others.
{% call adding("fql_given_%d" % n, "fql_slopes_%d" % n) %}
        {% for g in groups %}
        , ({% call(p) over(step.group, g) %}{{ move(p) }}{% endcall %})
        / ({% call(p) over(step.group, g) %}{{ share(p) }}{% endcall %}) as fql_given{{ n }}_{{ g }}
        {% endfor %}
{% endcall %}

{% endif %}
fql_linked_{{ n }} as (
    select
        {% for column in columns %}
        {{ column }},
        {% endfor %}
        {% for next in step.next_position | unique %}
        {% if with_moves %}
        {% call(p) over(step.next_position, next) %}
        {{ step.weight[p] | double }} * ({{ move(p) }}
        {%- if step.group[p] in groups %} - {{ share(p) }} * fql_given{{ n }}_{{ step.group[p] }}{% endif %})
        {%- endcall %} as fql_move{{ n }}_{{ next }},
        {% endif %}
        {% call(p) over(step.next_position, next) %}
        {{ step.weight[p] | double }} * {{ y(p) }}
        {%- endcall %} as fql_x{{ n }}_{{ next }}{{ "," if not loop.last }}
        {% endfor %}
    from fql_{{ "given" if with_moves else "results" }}_{{ n }}
    {{ d.fence }}
),

{% endfor %}
{% endmacro %}
