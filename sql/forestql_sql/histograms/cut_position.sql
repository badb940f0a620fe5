-- Where a cut lies among the bins: at its threshold, or just below it if the threshold is on the greater side.

create or replace macro fql_private.cut_position(threshold, boundary) as
case when threshold > boundary then nextafter(threshold, '-inf'::double) else threshold end;
