"""Results stored as tables, and their record in fql.runs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from forestql.duck.arrow_tables import declared_type, in_row_groups
from forestql.duck.clock import now
from forestql.duck.quoting import identifier, literal, same_identifier
from forestql.duck.session import Session
from forestql.errors import ForestQLError
from forestql_sql import meanings

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

# A stored result's comment starts like this. A table that the user has since made under the same name lacks it.
OURS = "Stored by forestql"
NAMED = "encode(table_name) = encode(?)"  # As bytes, so that the connection's collation does not count.
NAME = r'([^\W\d]\w*|"[^"]+")'
QUALIFIED = re.compile(rf"{NAME}(\.{NAME})+")


@dataclass(frozen=True)
class Run:
    """What made a result, as fql.runs records it."""

    model: str
    model_id: str
    kind: str
    method: str
    scale: str
    source: str | None
    key: str | None
    n_rows: int | None


class ResultTable:
    """A result's table in the store. Its name is checked before the work starts, and again when it is written."""

    parts_held = 1

    def __init__(self, session: Session, name: str, *, replace: bool) -> None:
        _require_plain_name(name)
        session.require_writable()
        self._session, self._name, self._replace = session, name, replace
        self._target = identifier(session.catalog, "main", name)
        self._require_free()

    def write_parts(self, parts: Iterable[pa.Table], run: Callable[[], Run]) -> pd.DataFrame:
        """Store a result that comes in one or more parts. `run` is called last, once the rows have been counted."""
        with self._recorded(run):
            for number, part in enumerate(parts):
                if number == 0:
                    _create(self._session, self._target, part)
                self._session.append(self._target, in_row_groups(part))
                if number:
                    self._session.release_cache()
        return self._record()

    def write_query(self, sql: str, values: Sequence[Any], run: Callable[[], Run]) -> pd.DataFrame:
        with self._recorded(run):
            self._session.run(f"create or replace table {self._target} as {sql}", *values)
        return self._record()

    @contextmanager
    def _recorded(self, run: Callable[[], Run]) -> Iterator[None]:
        """One transaction, for the table and its row of fql.runs."""
        session = self._session
        with session.transaction():
            self._require_free()
            yield
            _describe(session, self._target, made := run())
            for name in self._recorded_names():
                session.run(f"delete from fql.runs where {NAMED}", name)
            record = {"table_name": self._name, **asdict(made), "created_at": now()}
            session.run(f"insert into fql.runs ({', '.join(record)}) values ({'?, ' * len(record)})", *record.values())

    def _record(self) -> pd.DataFrame:
        return self._session.frame(f"from fql.runs where {NAMED}", self._name)

    def _recorded_names(self) -> list[str]:
        return [name for (name,) in self._session.run("select table_name from fql.runs") if self._is_named(name)]

    def _is_named(self, name: str) -> bool:
        """Whether DuckDB takes this name for the result's."""
        return same_identifier(name, self._name)

    def _require_free(self) -> None:
        tables = self._session.run(
            "select table_name, table_comment from information_schema.tables "
            "where table_catalog = current_database() and table_schema = 'main'"
        )
        for name, comment in tables:
            if not self._is_named(name):
                continue
            if not ((comment or "").startswith(OURS) and self._recorded_names()):
                raise ForestQLError(
                    f"The store has a table or view {name!r} that forestql did not make. "
                    "Choose another name, or drop it."
                )
            if not self._replace:
                raise ForestQLError(
                    f"The store already has a result {name!r}. Choose another name, or pass replace=True (--replace)."
                )


def _require_plain_name(name: str) -> None:
    if not name.strip() or "\0" in name:
        raise ForestQLError(f"into= must be the name of a table, not {name!r}.")
    if QUALIFIED.fullmatch(name) or name.lower().endswith((".csv", ".json", ".parquet")):
        raise ForestQLError(
            f"into={name!r} reads as schema.table or as a file. Results are stored in the main schema, so give the "
            "table's name alone. To write a file, pass a pathlib.Path (--out)."
        )


def _create(session: Session, target: str, part: pa.Table) -> None:
    with session.exposing(fql_part=part.slice(0, 0)):
        found = [row[1] for row in session.run("describe fql_part")]
    types = [declared_type(field) or kind for field, kind in zip(part.schema, found, strict=True)]
    columns = [
        f"{identifier(name)} {kind} {_compression(kind, part[name])}"
        for name, kind in zip(part.column_names, types, strict=True)
    ]
    session.run(f"create or replace table {target} ({', '.join(columns)})")


def _compression(kind: str, column: pa.ChunkedArray) -> str:
    """The clause that chooses a column's compression. DuckDB's own search takes longer than the explanation does."""
    if kind not in {"BIGINT", "INTEGER", "DOUBLE"}:
        return ""
    start = column[:1000].to_pylist()
    if 8 * len(list(groupby(start))) < len(start):  # Long runs, such as a key that is repeated for each feature.
        return "using compression rle"
    return "using compression uncompressed" if kind == "DOUBLE" else ""


def _describe(session: Session, target: str, run: Run) -> None:
    columns = [row[0] for row in session.run(f"describe {target}")]
    text = f"{OURS}: {run.kind} for model {run.model}. See fql.runs."
    statements = [f"comment on table {target} is {literal(text)}"]
    statements += [
        f"comment on column {target}.{identifier(column)} is {literal(meaning)}"
        for column, meaning in meanings(run.kind).items()
        if column in columns
    ]
    session.run(";".join(statements))
