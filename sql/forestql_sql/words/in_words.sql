-- Contributions with their annotations. `source` names a relation with model, feature, value and value_text.
-- Grain: that of the relation, which gains title, group_name, reason_text, and the value as number_text or label_text.

create or replace macro fql_private.in_words(source) as table
    select
        s.*,
        coalesce(own.title, s.feature) as title,
        own.group_name,
        coalesce(labelled.reason, own.reason) as reason_text,
        fql_private.with_unit(s.value, own.unit, own.pattern) as number_text,
        coalesce(labelled.title, s.value_text) as label_text
    from query_table(source) as s
    left join fql_private.notes as own on s.model = own.model and s.feature = own.feature and own.label is null
    left join fql_private.notes as labelled
        on
            s.model = labelled.model and s.feature = labelled.feature
            and labelled.label = coalesce(
                s.value_text, case when s.value = try_cast(s.value as bigint) then s.value::bigint::varchar end
            );
