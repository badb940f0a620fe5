-- A query that gives some constant rows. Each value is SQL already.

{% for row in rows %}
{% if loop.first %}
select {% for value in row %}{{ value }} as {{ names[loop.index0] }}{{ ", " if not loop.last }}{% endfor %}

{% else %}
union all select {{ row | join(", ") }}
{% endif %}
{% endfor %}
