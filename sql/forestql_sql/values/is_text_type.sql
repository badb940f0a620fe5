-- Whether the name of a type is that of text.

create or replace macro fql_private.is_text_type(type_name) as type_name = 'VARCHAR' or starts_with(type_name, 'ENUM');
