-- What kind of store this is.
-- Grain: one row.
-- Columns:
--   format_version: Version of the tables' layout. forestql refuses a store newer than itself.
--   definitions: Digest of the SQL that last filled the stored summaries.
--   store_id: Tells this store from others, copies included. It is new each time the store is opened to write.

create table fql.store (
    format_version integer not null,
    definitions varchar not null,
    store_id varchar not null
);
