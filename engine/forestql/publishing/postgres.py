"""Publishing to a schema in PostgreSQL, in one transaction.

A table whose columns are unchanged is emptied with DELETE and filled again. DROP and TRUNCATE would be quicker, but
they block readers, show an open transaction an empty table, and DROP loses the analysts' grants and views.
"""

import uuid
from typing import Any

import pyarrow as pa

from forestql.duck.quoting import identifier
from forestql.errors import ForestQLError, listed
from forestql.publishing.postgres_login import in_transaction
from forestql.publishing.postgres_schema import Schema
from forestql.publishing.postgres_types import loadable, postgres_type, with_long_integers
from forestql.publishing.postgres_views import Views
from forestql.publishing.publication import Publication, Table

MAX_NAME_BYTES = 63  # PostgreSQL cuts a longer one short without an error.
BATCH_ROWS = 262_144


def publish(publication: Publication, url: str, schema: str, views: Views) -> dict[str, int | None]:
    """Returns the number of rows in each table, and None for each view."""
    publication.require_distinct_names()
    names = [schema, *(table.name for table in publication.tables)]
    names += [column.name for table in publication.tables for column in table.columns]
    if unfit := [name for name in names if not 0 < len(name.encode()) <= MAX_NAME_BYTES]:
        raise ForestQLError(f"PostgreSQL takes names of 1 to {MAX_NAME_BYTES} bytes, which {listed(unfit)} is not.")

    def replace(cursor: Any) -> dict[str, int | None]:
        (target := Schema(cursor, schema)).enter()
        wanted = views.plan(target)  # First, so that a mistake is reported before the tables are loaded.
        return Tables(target).replace(publication) | dict.fromkeys(views.replace(target, wanted))

    return in_transaction(url, replace)


class Tables:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._name, self._path = schema, schema.name, schema.path

    def replace(self, publication: Publication) -> dict[str, int]:
        previous = self._previous([table.name for table in publication.tables])
        row_counts, rebuilt = {}, {}
        for table in publication.tables:
            name, columns = table.name, [(column.name, postgres_type(column)) for column in table.columns]
            if refill := name in previous and self._schema.columns(self._path(name)) == columns:
                self._allow_deletes(name)
                self._schema.run(f"delete from {self._path(name)}")
            else:
                if name in previous:  # It is built aside, so that readers wait only for the swap.
                    name = rebuilt[table.name] = f"forestql_{uuid.uuid4().hex}"
                definitions = ", ".join(f"{identifier(column)} {kind}" for column, kind in columns)
                self._schema.run(f"create table {self._path(name)} ({definitions})")
            row_counts[f"{self._name}.{table.name}"] = self._load(publication, table, name)
            has_json_key = any(kind == "json" for column, kind in columns if column in table.key)
            if table.key and not refill and not has_json_key:  # JSON has no order.
                self._schema.run(f"create index on {self._path(name)} ({', '.join(map(identifier, table.key))})")
            self._describe(table, name)
        for old, new in rebuilt.items():
            self._copy_rights(old, new)
        retired = previous - {table.name for table in publication.tables}
        if gone := sorted(retired | set(rebuilt)):
            self._schema.run(f"drop table {', '.join(map(self._path, gone))}")
        for old, new in rebuilt.items():
            self._schema.run(f"alter table {self._path(new)} rename to {identifier(old)}")
        return row_counts

    def _previous(self, wanted: list[str]) -> set[str]:
        found = self._schema.comments().items()
        ours = {name for name, comment in found if comment.endswith(self._mark(name))}
        if taken := [name for name, _ in found if name in wanted and name not in ours]:
            raise ForestQLError(
                f"The schema {self._name!r} has {listed(taken)}, which forestql did not publish. "
                "Choose another with schema= (--schema)."
            )
        return ours

    def _mark(self, table: str) -> str:
        """The end of our tables' comments. It holds the name, so a table that the user has renamed is left alone."""
        return f"Published by forestql as {self._name}.{table}."

    def _allow_deletes(self, table: str) -> None:
        """Give a replicated table a way to identify its rows. That blocks readers, so it is done only if needed."""
        if self._schema.ask(
            "select 1 from pg_class as c join pg_publication_tables as p on p.schemaname = $1 and p.tablename = $2 "
            "where c.oid = $3::text::regclass and c.relreplident = 'd' "
            "and not exists (select from pg_index as i where i.indrelid = c.oid and i.indisprimary)",
            self._name,
            table,
            self._path(table),
        ):
            self._schema.run(f"alter table {self._path(table)} replica identity full")

    def _load(self, publication: Publication, table: Table, name: str) -> int:
        values = ", ".join(f"{loadable(each)} as {identifier(each.name)}" for each in table.columns)
        reader = publication.cursor.sql(f"select {values} from {table.source}").to_arrow_reader(BATCH_ROWS)
        batches = (with_long_integers(batch, table.columns) for batch in reader)
        ingest = self._schema.cursor.adbc_ingest
        try:  # A batch at a time, since Ctrl-C cannot stop the driver in a stream.
            n_rows = sum(ingest(name, each, "append", db_schema_name=self._name) for each in batches)
        except (OSError, pa.ArrowException) as error:
            raise ForestQLError(f"{table.name!r} could not be read: {error}") from error
        self._schema.run(f"analyze {self._path(name)}")
        return n_rows

    def _describe(self, table: Table, name: str) -> None:
        comment = f"{table.comment or ''} {self._mark(table.name)}".lstrip()
        self._schema.describe("table", name, comment, {column.name: column.comment or "" for column in table.columns})

    def _copy_rights(self, old: str, new: str) -> None:
        """Give the rebuilt table exactly the readers of the old one."""
        if self._schema.ask(
            "select 1 from pg_class where oid = $1::text::regclass and relrowsecurity", self._path(old)
        ):
            raise ForestQLError(
                f"The columns of {self._name}.{old} have changed, and rebuilding it would lose its row-level security. "
                "Drop it, publish, and set its policies again."
            )
        self._schema.set_grants(new, self._schema.grants(old))
