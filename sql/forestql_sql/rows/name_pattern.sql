-- A regular expression for the spellings of a name that fql_private.same_name matches to it. It is used ignoring case,
-- which alone would not take the Turkish İ for an i.

create or replace macro fql_private.name_pattern(name) as
replace(replace(regexp_escape(fql_private.same_name(name)), '_', '[ _]'), 'i', '[iİ]');
