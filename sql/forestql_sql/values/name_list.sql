-- An option that takes one name or a list of them, as a list. NULL stays NULL.

create or replace macro fql_private.name_list(names) as
case when typeof(names) like '%]' then names::varchar[] when names is not null then [names::varchar] end;
