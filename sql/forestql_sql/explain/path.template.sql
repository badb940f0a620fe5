-- Path contributions for one model: sums, over the leaves that a row reaches, of what each leaf adds.
-- A template, rendered for each model.
-- Grain: one row per input row, member, output and feature, as fql_private.with_values gives them.

{% set width = features | length + 1 %}
create or replace macro fql_private.path_{{ id }}(encoded) as table
    {% if is_wide %}
    -- With few features, a column for each is quicker to add up than a row for each.
    with fql_found as (
        select columns(lambda name: fql_private.is_carried(name) or name = 'fql_node_id')
        from fql_private.leaves_{{ id }}(encoded)
    ),

    fql_parts as (
        select * exclude (fql_node_id)
        from fql_found
        inner join fql_private.wide_contributions_{{ id }} using (fql_node_id)
        union all by name
        select
            * exclude (fql_numbers, fql_is_float),
            unnest(range({{ n_sums }})::integer[]) as fql_output
        from query_table(encoded)
    ),

    fql_sums as (
        select
            columns(lambda name: fql_private.is_carried(name)),
            fql_output,
            [{% for f in features %}coalesce(sum({{ f.column }}), 0), {% endfor %}0] as fql_contributions,
            any_value(fql_values) as fql_values,
            any_value(fql_codes) as fql_codes,
            any_value(fql_texts) as fql_texts
        from fql_parts
        group by all
    )

    select
        columns(lambda name: fql_private.is_carried(name)),
        fql_output,
        unnest(range({{ width }})::integer[]) as fql_position,
        unnest(fql_values) as fql_value,
        unnest(fql_texts) as fql_text,
        unnest(fql_codes) as fql_code,
        unnest(fql_contributions) as fql_contribution
    from fql_sums;
    {% else %}
    with fql_reached as (
        select * from fql_private.leaves_{{ id }}(encoded)
    ),

    fql_moves as (
        select
            columns(lambda name: fql_private.is_carried(name)),
            {{ "fql_output * %d + " % width if n_sums > 1 }}fql_position as fql_term,
            sum(fql_contribution) as fql_contribution
        from fql_private.moves_{{ id }}('fql_reached')
        group by all
    )

    select * from fql_private.with_values(encoded, 'fql_moves', {{ width }}, {{ n_sums }});
    {% endif %}
