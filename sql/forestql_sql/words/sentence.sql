-- A reason as a sentence. `heading` is the reason's text or its group, or NULL. Warehouses use this too.

create or replace macro fql_private.sentence(heading, subject, is_summed, raises, amount, outcome) as
concat(
    coalesce(rtrim(heading, '.') || ': ', ''),
    case when is_summed then rtrim(subject, ',') || ', with related features,' else subject end,
    case when raises then ' adds ' else ' takes ' end,
    amount,
    case when raises then ' to ' else ' from ' end,
    outcome,
    '.'
);
