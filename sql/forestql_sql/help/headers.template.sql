-- What the header of each public table, view and macro says. A template, rendered before any relation is created.
-- Grain: one row per public table, view and macro.

create or replace view fql_private.headers as
from (
    values
    {% for each in public %}
    (
        {{ each.name | literal }},
        {{ each.kind | literal }},
        {{ (each.name ~ each.signature) | literal }},
        {{ (each.purpose ~ " Grain: " ~ each.grain) | literal }}
    ),
    {% endfor %}
) as headers (name, kind, signature, description);
