-- Encoded rows in long form. `encoded` names the rows, as encode.template.sql gives them, with an integer row_id.
-- Grain: one row per input row and feature.

create or replace macro fql_private.feature_values(encoded) as table
    select
        e.row_id,
        unnest(range(len(e.fql_codes)))::integer as position,
        -- Reading fql_numbers is what checks the rows. It lacks only the placeholders.
        coalesce(unnest(e.fql_numbers), unnest(e.fql_values)) as value,
        unnest(e.fql_codes) as code
    from query_table(encoded) as e;
