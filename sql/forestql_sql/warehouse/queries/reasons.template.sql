-- As fql.reasons with its defaults, over a table or view of explanations. It has the kept columns too.

{% macro short_text(number) %}
case
        when {{ number }} = floor({{ number }}) and abs({{ number }}) < 1e15 then {{ d.to_whole_text(number) }}
        when abs({{ number }}) between 0.001 and 1e15
            then {{ portable("regexp_replace(round(x::decimal(28, 9), 4)::varchar, '[.]?0+$', '')", x=number) }}
        else {{ d.text(number) }}
    end
{%- endmacro %}
select
    row_key,
    output,
    fql_rank as rank,
    feature,
    value,
    value_text,
    {{ d.boolean("value is null and value_text is null") }} as is_missing,
    contribution,
    feature || ' is ' || coalesce(value_text, {{ short_text("value") }}, 'missing')
    || ', which raises the score by ' || {{ short_text("contribution") }} || '.' as sentence,
    model,
    model_id
    {%- for column in keep %},
    {{ column }}
    {%- endfor %}

from (
    select
        *,
        row_number() over (partition by row_key, output order by contribution desc, feature asc) as fql_rank
    from {{ explanations }}
    -- Contributions that cancel leave a rounding error, which must not count as a reason.
    where feature <> '(baseline)' and contribution > 1e-15
) as fql_ranked
where fql_rank <= 3
