-- Text as a SQL identifier.

create or replace macro fql_private.quoted_name(given) as '"' || replace(given, '"', '""') || '"';
