-- A segment that several columns define, as one text. `texts` lists their values.

create or replace macro fql_private.segment_text(texts) as
list_aggregate(list_transform(texts, lambda written: coalesce(written, 'missing')), 'string_agg', ', ');
