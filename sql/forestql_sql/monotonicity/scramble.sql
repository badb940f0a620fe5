-- An arbitrary whole number from two others. Unlike hash(), it is the same in every version of DuckDB.

create or replace macro fql_private.scramble(one, other) as
((abs(one::bigint) * 7919 + other::bigint * 104729 + 12345) % 1000003 + 1)
* ((abs(one::bigint) * 15485863 + other::bigint * 32452843) % 2147483647 + 1) % 1000000007;
