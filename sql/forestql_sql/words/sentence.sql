-- A reason as a sentence. `heading` is the reason's text or its group, or NULL. Warehouses use this too.

create or replace macro fql_private.sentence(heading, subject, is_summed, raises, amount, outcome) as
coalesce(rtrim(heading, '.') || ': ', '')
|| case when is_summed then rtrim(subject, ',') || ', with related features,' else subject end
|| case when raises then ' adds ' || amount || ' to ' else ' takes ' || amount || ' from ' end
|| outcome || '.';
