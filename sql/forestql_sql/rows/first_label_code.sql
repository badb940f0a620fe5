-- What is added to a label's code in fql.labels to encode it; see encode.template.sql.

create or replace macro fql_private.first_label_code() as 2;
