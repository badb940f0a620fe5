-- What kind of store this is.
-- Grain: one row.
-- Columns:
--   format_version: Version of the tables' layout. forestql refuses a store newer than itself.
--   definitions: Digest of the SQL that made the store's views, macros and stored summaries.
--   store_id: Tells this store from others, including a copy that has since changed. It is renewed when a connection
--       first writes a model or a result.

create table fql.store (
    format_version integer not null,
    definitions varchar not null,
    store_id varchar not null
);
