-- The rows that the model treats most like each given row: those that reach the same leaf in the most trees.
-- Grain: one row per input row and each of its k nearest rows. Rows that share no leaf are not listed.
-- Parameters:
--   model: The model's name.
--   rows: The name of a table or view with the model's features as columns.
--   key: The name of the column that identifies each row.
--   k: The number of similar rows to find for each row.
--   among: The name of a table or view to search, with the same key column. By default, the other rows of `rows`.
-- Columns:
--   row_key: The row's key, in its own type.
--   rank: The similar row's rank, where 1 is the nearest. Ties go to the lower key.
--   similar_key: The similar row's key.
--   similarity: The share of trees in which the two rows reach the same leaf.

create or replace macro fql.similar_rows(model, rows, key, k := 5, among := null) as table
    -- Named here, so that they may be a view over another macro: DuckDB refuses a macro within itself.
    with fql_rows as (
        select * from query_table(rows)
    ),

    fql_no_rows as (
        select * from query_table(rows) limit 0  -- noqa: AM09
    ),

    fql_encoded as materialized (
        select * from fql_private.encoded(
            model, 'fql_rows', 'fql_no_rows', key, null, fql_private.count_error('k', k, 100000)
        )
    ),

    fql_own_leaves as materialized (
        select
            l.row_key,
            l.fql_tree as tree,
            l.fql_leaf as leaf
        from query(fql_private.call(model, 'leaves', ['fql_encoded'])) as l
    ),

    -- These two are read only if `among` names another table.
    fql_other_rows as (
        select * from query_table(coalesce(among::varchar, rows))
    ),

    fql_other_leaves as (  -- noqa: ST03
        select * from fql.leaves(model, 'fql_other_rows', key)
    ),

    fql_shared_leaves as (
        select
            own.row_key,
            other.row_key as similar_key,
            count(*) as n_shared
        from fql_own_leaves as own
        inner join query_table(case when among::varchar <> rows then 'fql_other_leaves' else 'fql_own_leaves' end) as other
            on own.tree = other.tree and own.leaf = other.leaf
        group by own.row_key, fql_private.spelling(own.row_key), other.row_key, fql_private.spelling(other.row_key)
    ),

    fql_ranked as (
        select
            s.row_key,
            (row_number() over (
                partition by s.row_key, fql_private.spelling(s.row_key)
                order by s.n_shared desc, fql_private.spelling(s.similar_key) asc, s.similar_key asc
            ))::integer as rank,
            s.similar_key,
            s.n_shared::double / m.n_trees as similarity
        from fql_shared_leaves as s
        inner join fql.models as m on m.model = model
        -- As text, since the keys of another table may have another type.
        where among is not null or encode(s.row_key::varchar) <> encode(s.similar_key::varchar)
    )

    select * from fql_ranked as r
    where r.rank <= k;
