-- Why an option is not one of a list of choices, or NULL if it is one.

create or replace macro fql_private.choice_error(option_name, given, choices) as
case
    when list_contains(choices, given::varchar collate "binary") is not true
        then concat(
            'There is no ', option_name, ' ''', given, '''. The ', option_name, 's are: ''',
            list_aggregate(choices, 'string_agg', ''', '''), '''.'
        )
end;
