-- The code of a numeric feature's placeholder, or of an unseen label; see encode.template.sql.

create or replace macro fql_private.special_code() as 1;
