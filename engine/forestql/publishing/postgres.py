"""Publishing to a schema in PostgreSQL, in one transaction.

A table whose columns are unchanged is emptied with DELETE and filled again. DROP and TRUNCATE would be quicker, but
they block readers, show an open transaction an empty table, and DROP loses the analysts' grants and views.
"""

import uuid
import zlib
from typing import Any

import pyarrow as pa

from forestql.duck.quoting import identifier, literal
from forestql.errors import ForestQLError, listed
from forestql.publishing.postgres_login import in_transaction
from forestql.publishing.postgres_types import loadable, postgres_type, with_long_integers
from forestql.publishing.publication import Publication, Table

MAX_NAME_BYTES = 63  # PostgreSQL cuts a longer one short without an error.
BATCH_ROWS = 262_144
LOCK_TIMEOUT = "30s"


def publish(publication: Publication, url: str, schema: str) -> dict[str, int]:
    publication.require_distinct_names()
    names = [schema, *(table.name for table in publication.tables)]
    names += [column.name for table in publication.tables for column in table.columns]
    if unfit := [name for name in names if not 0 < len(name.encode()) <= MAX_NAME_BYTES]:
        raise ForestQLError(f"PostgreSQL takes names of 1 to {MAX_NAME_BYTES} bytes, which {listed(unfit)} is not.")
    return in_transaction(url, lambda cursor: Schema(cursor, schema).replace(publication))


class Schema:
    def __init__(self, cursor: Any, name: str) -> None:
        self._cursor, self._name = cursor, name

    def replace(self, publication: Publication) -> dict[str, int]:
        self._enter()
        previous = self._previous([table.name for table in publication.tables])
        row_counts, rebuilt = {}, {}
        for table in publication.tables:
            name, columns = table.name, [(column.name, postgres_type(column)) for column in table.columns]
            if refill := name in previous and self._columns(name) == columns:
                self._allow_deletes(name)
                self._run(f"delete from {self._path(name)}")
            else:
                if name in previous:  # It is built aside, so that readers wait only for the swap.
                    name = rebuilt[table.name] = f"forestql_{uuid.uuid4().hex}"
                definitions = ", ".join(f"{identifier(column)} {kind}" for column, kind in columns)
                self._run(f"create table {self._path(name)} ({definitions})")
            row_counts[f"{self._name}.{table.name}"] = self._load(publication, table, name)
            has_json_key = any(kind == "json" for column, kind in columns if column in table.key)
            if table.key and not refill and not has_json_key:  # JSON has no order.
                self._run(f"create index on {self._path(name)} ({', '.join(map(identifier, table.key))})")
            self._describe(table, name)
        for old, new in rebuilt.items():
            self._copy_rights(old, new)
        retired = previous - {table.name for table in publication.tables}
        if gone := sorted(retired | set(rebuilt)):
            self._run(f"drop table {', '.join(map(self._path, gone))}")
        for old, new in rebuilt.items():
            self._run(f"alter table {self._path(new)} rename to {identifier(old)}")
        return row_counts

    def _enter(self) -> None:
        """Wait for any other publisher, and then see what it left."""
        self._run("set transaction isolation level read committed")
        self._run("set local client_encoding = 'UTF8'")  # What the driver sends, whatever the database holds.
        self._run("set local standard_conforming_strings = on")  # As `literal` assumes.
        self._run("set local client_min_messages = error")
        self._run(f"set local lock_timeout = '{LOCK_TIMEOUT}'")
        self._ask(f"select 1 from pg_advisory_xact_lock({zlib.crc32(f'forestql {self._name}'.encode())})")
        # IF NOT EXISTS would need the right to create schemas even when there is one.
        if not self._ask("select 1 from pg_namespace where nspname = $1", self._name):
            self._run(f"create schema {identifier(self._name)}")

    def _previous(self, wanted: list[str]) -> set[str]:
        found = self._ask(
            "select c.relname::text, obj_description(c.oid, 'pg_class') from pg_class as c "
            "join pg_namespace as n on n.oid = c.relnamespace where n.nspname = $1",
            self._name,
        )
        ours = {name for name, comment in found if (comment or "").endswith(self._mark(name))}
        if taken := [name for name, _ in found if name in wanted and name not in ours]:
            raise ForestQLError(
                f"The schema {self._name!r} has {listed(taken)}, which forestql did not publish. "
                "Choose another with schema= (--schema)."
            )
        return ours

    def _mark(self, table: str) -> str:
        """The end of our tables' comments. It holds the name, so a table that the user has renamed is left alone."""
        return f"Published by forestql as {self._name}.{table}."

    def _columns(self, table: str) -> list[tuple[str, str]]:
        return self._ask(
            "select attname::text, format_type(atttypid, atttypmod) from pg_attribute "
            "where attrelid = $1::text::regclass and attnum > 0 and not attisdropped order by attnum",
            self._path(table),
        )

    def _allow_deletes(self, table: str) -> None:
        """Give a replicated table a way to identify its rows. That blocks readers, so it is done only if needed."""
        if self._ask(
            "select 1 from pg_class as c join pg_publication_tables as p on p.schemaname = $1 and p.tablename = $2 "
            "where c.oid = $3::text::regclass and c.relreplident = 'd' "
            "and not exists (select from pg_index as i where i.indrelid = c.oid and i.indisprimary)",
            self._name,
            table,
            self._path(table),
        ):
            self._run(f"alter table {self._path(table)} replica identity full")

    def _load(self, publication: Publication, table: Table, name: str) -> int:
        values = ", ".join(f"{loadable(each)} as {identifier(each.name)}" for each in table.columns)
        reader = publication.cursor.sql(f"select {values} from {table.source}").to_arrow_reader(BATCH_ROWS)
        batches = (with_long_integers(batch, table.columns) for batch in reader)
        try:  # A batch at a time, since Ctrl-C cannot stop the driver in a stream.
            n_rows = sum(self._cursor.adbc_ingest(name, each, "append", db_schema_name=self._name) for each in batches)
        except (OSError, pa.ArrowException) as error:
            raise ForestQLError(f"{table.name!r} could not be read: {error}") from error
        self._run(f"analyze {self._path(name)}")
        return n_rows

    def _describe(self, table: Table, name: str) -> None:
        comment = f"{table.comment or ''} {self._mark(table.name)}".lstrip()
        statements = [f"comment on table {self._path(name)} is {literal(comment)}"]
        statements += [
            f"comment on column {self._path(name)}.{identifier(column.name)} is {literal(column.comment or '')}"
            for column in table.columns
        ]
        # In one round trip. The cursor's `executescript` would commit.
        with self._cursor.connection.cursor() as cursor:
            cursor.adbc_statement.set_sql_query(";".join(statements))
            cursor.adbc_statement.execute_update()

    def _copy_rights(self, old: str, new: str) -> None:
        """Give the rebuilt table exactly the readers of the old one."""
        if self._ask("select 1 from pg_class where oid = $1::text::regclass and relrowsecurity", self._path(old)):
            raise ForestQLError(
                f"The columns of {self._name}.{old} have changed, and rebuilding it would lose its row-level security. "
                "Drop it, publish, and set its policies again."
            )
        for privilege, quoted_role in self._grants(new):  # From the schema's default privileges.
            self._run(f"revoke {privilege} on {self._path(new)} from {quoted_role}")
        for privilege, quoted_role in self._grants(old):
            self._run(f"grant {privilege} on {self._path(new)} to {quoted_role}")

    def _grants(self, table: str) -> list[tuple[str, str]]:
        return self._ask(
            "select a.privilege_type, case when a.grantee = 0 then 'public' else a.grantee::regrole::text end "
            "from pg_class as c, aclexplode(c.relacl) as a "
            "where c.oid = $1::text::regclass and a.grantee <> c.relowner",
            self._path(table),
        )

    def _path(self, table: str) -> str:
        return identifier(self._name, table)

    def _run(self, statement: str) -> None:
        self._cursor.execute(statement)

    def _ask(self, query: str, *values: str) -> list[Any]:
        self._cursor.execute(query, values or None)
        return self._cursor.fetchall()
