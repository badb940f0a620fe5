-- The format and identity of this store.
-- Grain: one row.
-- Columns:
--   format_version: The version of the table layout. forestql refuses a store whose format is newer than its own.
--   definitions: A digest of the SQL that created the store's views, macros and stored summaries.
--   store_id: An identifier that distinguishes this store from others, including a copy that has since changed. It is
--       renewed when a connection first writes a model or a result.

create table fql.store (
    format_version integer not null,
    definitions varchar not null,
    store_id varchar not null
);
