-- Whether to try the start with this rank, from 1, among a row's starts: the first 128, and as many spread over the rest.

create or replace macro fql_private.is_kept_start(rank, n_starts) as
rank <= 128 or (n_starts - rank) % greatest((n_starts - 1) // 128, 1) = 0;
