-- A number as text, as fql_private.with_unit writes it. Engines format numbers differently, so this uses only arithmetic
-- and the text of whole numbers.

-- Each of these steps adds columns that the next one reads. For the name x, they start from fql_x_number and from a column
-- for each field of a wording.Style, such as fql_x_digits, and they end with fql_x_text.
{% macro sized(x) %}
{% set number = "abs(%s_number * %s_factor)" % (x, x) %}
    case when {{ number }} < {{ infinity | double }} then {{ number }} end as {{ x }}_size,
    case
        when {{ x }}_currency <> '' and {{ number }} < 100 and {{ number }} <> floor({{ number }}) then 2
        else {{ x }}_decimals
    end as {{ x }}_fixed
{%- endmacro %}

-- The exponent is 0 unless the number is too large or small to write out. 9.96e20 has that of 1e21, which it rounds to.
{% macro with_exponent(x) %}
    case
        when {{ x }}_size >= 1e15 / power(10, greatest({{ x }}_fixed, 0))
            or {{ x }}_fixed < 0 and {{ x }}_size > 0 and {{ x }}_size < 1e-4
            then floor({{ d.log10(x ~ "_size / 0.995") }})
        else 0
    end as {{ x }}_exponent
{%- endmacro %}

-- The unit is 10 to the power of the number of decimals.
{% macro with_unit(x) %}
    power({{ 10 | double }}, case
        when {{ x }}_exponent <> 0 then 1
        when {{ x }}_fixed >= 0 then {{ x }}_fixed
        when {{ x }}_size = 0 then 0
        else greatest({{ x }}_digits - 1 - floor({{ d.log10(x ~ "_size") }}), 0)
    end) as {{ x }}_unit
{%- endmacro %}

{% macro rounded(x) %}
    floor({{ x }}_size / power({{ 10 | double }}, {{ x }}_exponent) * {{ x }}_unit + 0.5) as {{ x }}_units
{%- endmacro %}

-- Both parts are written after a 1, which keeps their leading zeros.
{% macro split(x) %}
{% set whole = "floor(%s_units / %s_unit)" % (x, x) %}
    {{ d.to_whole_text("(%s + 1e15)" % whole) }} as {{ x }}_whole,
    substr({{ d.to_whole_text("(%s_units - (%s - 1) * %s_unit)" % (x, whole, x)) }}, 2) as {{ x }}_fraction,
    case when {{ x }}_size >= {{ x }}_commas_from and {{ x }}_exponent = 0 then ',' else '' end as {{ x }}_comma
{%- endmacro %}

{% macro written(x) %}
{% set thousands %}
{% for start in range(2, 17, 3) %}substr({{ x }}_whole, {{ start }}, 3){{ " || %s_comma || " % x if not loop.last }}{% endfor %}
{% endset %}
    {{ x }}_before || case when {{ x }}_number < 0 then '-' else '' end || {{ x }}_currency || case
        when {{ x }}_size is not null then {{ d.extract(thousands, "^[0,]*([0-9].*)$") }}
        when {{ x }}_number is not null then 'inf'
    end || coalesce('.' || nullif(case
        when {{ x }}_fixed >= 0 and {{ x }}_exponent = 0 then {{ x }}_fraction
        else {{ d.extract(x ~ "_fraction", "^([0-9]*[1-9])") }}
    end, ''), '') || case
        when {{ x }}_exponent = 0 then ''
        else case when {{ x }}_exponent > 0 then 'e+' when {{ x }}_exponent > -10 then 'e-0' else 'e-' end
            || {{ d.to_whole_text("abs(%s_exponent)" % x) }}
    end || {{ x }}_after as {{ x }}_text
{%- endmacro %}

{% set steps = [sized, with_exponent, with_unit, rounded, split, written] %}
