-- What kind of store this is.
-- Grain: one row.
-- Columns:
--   format_version: Version of the tables' layout. forestql refuses a store newer than itself.
--   definitions: Digest of the SQL that last filled the stored summaries.

create table fql.store (
    format_version integer not null,
    definitions varchar
);
