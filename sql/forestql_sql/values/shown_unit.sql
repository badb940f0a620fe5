-- A numeric feature's time_unit if its numbers are to be shown as times, or else NULL. That is when the model was
-- fitted on times, or when the column, of this type, holds them.

create or replace macro fql_private.shown_unit(value_type, time_unit, column_type) as
case when starts_with(value_type, 'timestamp') or column_type similar to 'DATE|TIMESTAMP.*' then time_unit end;
