-- Whether a scaler computes in float32, given a list of its columns' types: one is FLOAT, and the rest fit in it.

create or replace macro fql_private.are_floats(types) as
list_contains(types, 'FLOAT')
and list_has_all(['FLOAT', 'TINYINT', 'SMALLINT', 'UTINYINT', 'USMALLINT', 'BOOLEAN'], types);
