"""Publishing to a schema in PostgreSQL, in one transaction.

A table whose columns are unchanged has its stale parts removed with DELETE and sent again. DROP and TRUNCATE would be
quicker, but they block readers, show an open transaction an empty table, and DROP loses the analysts' grants and views.
"""

import uuid
from typing import Any

import pyarrow as pa

from forestql.duck.quoting import identifier
from forestql.errors import ForestQLError, listed
from forestql.publishing.parts import parts_of, source_of
from forestql.publishing.postgres_login import in_transaction
from forestql.publishing.postgres_receipts import RECEIPTS, Receipts
from forestql.publishing.postgres_schema import Schema
from forestql.publishing.postgres_types import loadable, postgres_type, with_long_integers
from forestql.publishing.postgres_views import Views
from forestql.publishing.publication import Counts, Publication, Table

MAX_NAME_BYTES = 63  # PostgreSQL cuts a longer one short without an error.
BATCH_ROWS = 262_144


def publish(publication: Publication, url: str, schema: str, views: Views) -> dict[str, Counts]:
    publication.require_distinct_names()
    names = [schema, *(table.name for table in publication.tables)]
    if RECEIPTS in names[1:]:
        raise ForestQLError(f"forestql needs the name {RECEIPTS!r} in PostgreSQL. Give that table another name.")
    names += [column.name for table in publication.tables for column in table.columns]
    if unfit := [name for name in names if not 0 < len(name.encode()) <= MAX_NAME_BYTES]:
        raise ForestQLError(f"PostgreSQL takes names of 1 to {MAX_NAME_BYTES} bytes, which {listed(unfit)} is not.")

    def replace(cursor: Any) -> dict[str, Counts]:
        (target := Schema(cursor, schema)).enter()
        wanted = views.plan(target)  # First, so that a mistake is reported before the tables are loaded.
        return Tables(target).replace(publication) | dict.fromkeys(views.replace(target, wanted), Counts(None, None))

    return in_transaction(url, replace)


class Tables:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._name, self._path = schema, schema.name, schema.path
        self._receipts = Receipts(schema)

    def replace(self, publication: Publication) -> dict[str, Counts]:
        wanted = [RECEIPTS, *(table.name for table in publication.tables)]
        previous = self._previous(wanted)
        if RECEIPTS not in previous:
            self._receipts.create(self._mark(RECEIPTS))
        kept = [name for name in publication.left_out if name in previous and name not in wanted]
        if kept and "runs" in previous:
            runs = self._schema.arrow(f"select * from {self._path('runs')}")
            publication = publication.with_earlier_runs(runs, kept)

        counts = {name: Counts(self._schema.ask(f"select count(*) from {self._path(name)}")[0][0], 0) for name in kept}
        rebuilt = {}
        for table in publication.tables:
            name, columns = table.name, [(column.name, postgres_type(column)) for column in table.columns]
            if name in previous and self._schema.columns(self._path(name)) == columns:
                counts[name] = self._fill(publication, table, name, is_new=False)
            else:
                if name in previous:  # It is built aside, so that readers wait only for the swap.
                    name = rebuilt[table.name] = f"forestql_{uuid.uuid4().hex}"
                counts[table.name] = self._build(publication, table, name, columns)
            self._describe(table, name)
        self._receipts.keep_only(wanted + kept)
        self._swap(rebuilt, retired=previous - {*wanted, *kept})
        return {f"{self._name}.{name}": each for name, each in counts.items()}

    def _build(self, publication: Publication, table: Table, name: str, columns: list[tuple[str, str]]) -> Counts:
        definitions = ", ".join(f"{identifier(column)} {kind}" for column, kind in columns)
        self._schema.run(f"create table {self._path(name)} ({definitions})")
        counts = self._fill(publication, table, name, is_new=True)
        has_json_key = any(kind == "json" for column, kind in columns if column in table.key)
        if table.key and not has_json_key:  # JSON has no order.
            self._schema.run(f"create index on {self._path(name)} ({', '.join(map(identifier, table.key))})")
        return counts

    def _fill(self, publication: Publication, table: Table, name: str, *, is_new: bool) -> Counts:
        """Send the parts that the table lacks, in place of any other rows."""
        parts = parts_of(publication.cursor, table)
        intact = [] if is_new else self._receipts.clear_stale(table, parts)
        held = {receipt.period for receipt in intact}
        missing = [part for part in parts if part.period not in held]
        n_sent = self._load(publication, table, source_of(table, missing), name) if missing else 0
        self._receipts.record(table, name, intact, missing)
        return Counts(n_sent + sum(part.n_rows or 0 for part in parts if part.period in held), n_sent)

    def _swap(self, rebuilt: dict[str, str], retired: set[str]) -> None:
        for old, new in rebuilt.items():
            self._copy_rights(old, new)
        if gone := sorted(retired | set(rebuilt)):
            self._schema.run(f"drop table {', '.join(map(self._path, gone))}")
        for old, new in rebuilt.items():
            self._schema.run(f"alter table {self._path(new)} rename to {identifier(old)}")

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

    def _load(self, publication: Publication, table: Table, source: str, name: str) -> int:
        values = ", ".join(f"{loadable(each)} as {identifier(each.name)}" for each in table.columns)
        reader = publication.cursor.sql(f"select {values} from {source}").to_arrow_reader(BATCH_ROWS)
        batches = (with_long_integers(batch, table.columns) for batch in reader)
        try:  # A batch at a time, since the driver cannot be cancelled while it reads a stream.
            n_rows = sum(self._schema.append(self._name, name, batch) for batch in batches)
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
