-- The code of a missing value; see encode.template.sql.

create or replace macro fql_private.missing_code() as 0;
