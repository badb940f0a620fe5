-- The message for a float32 column of a model whose allows_float32 is false.

create or replace macro fql_private.float_error(name) as
'forestql: Column ''' || name || ''' is float32, whose rounding in this Pipeline forestql cannot follow. '
|| 'Cast it to double.';
