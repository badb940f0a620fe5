-- The value_type of a categorical feature, given its labels as a list of text. It is the type in which all the labels
-- are valid and distinct.

create or replace macro fql_private.label_type(labels) as
coalesce(
    list_filter(
        ['timestamp', 'timestamptz', 'period', 'interval', 'duration'],
        lambda candidate: (
            len(labels) > 0
            and list_unique(list_transform(labels, lambda label: fql_private.label_key(label, candidate))) = len(labels)
            -- Only as pandas writes durations. Labels such as '36 months' are just text.
            and (candidate <> 'duration' or regexp_matches(labels[1], ' days \+?\d\d:'))
        )
    )[1],
    'text'
);
