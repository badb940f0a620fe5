"""Results stored as tables, and their record in fql.runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from forestql.errors import ForestQLError
from forestql.store.quoting import identifier, literal
from forestql.store.session import Session
from forestql.store.writing import in_pieces, now
from forestql_sql import meanings

if TYPE_CHECKING:
    import pyarrow as pa

# A stored result's comment starts so. A table that the user has since made under the same name lacks it.
OURS = "Stored by forestql"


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


def store_run(
    session: Session,
    table: str,
    run: Run,
    fill: Callable[[str], object],
    count_rows: Callable[[], int | None],
    replace: bool,
) -> None:
    """In one transaction, have `fill` make the table of the full name that it is given, and record that."""
    with session.transaction():
        require_free(session, table, replace)
        fill(target := identifier(session.catalog, "main", table))
        _describe(session, target, run)
        session.run("delete from fql.runs where lower(table_name) = lower(?)", table)
        record = {"table_name": table, **asdict(run), "n_rows": count_rows(), "created_at": now()}
        session.run(f"insert into fql.runs ({', '.join(record)}) values ({'?, ' * len(record)})", *record.values())


def write_parts(session: Session, parts: Iterable[pa.Table], target: str) -> None:
    """There must be at least one."""
    for number, part in enumerate(parts):
        if number == 0:
            _create(session, target, part)
        session.append(target, in_pieces(part))
        if number:
            session.release_cache()


def require_free(session: Session, table: str, replace: bool) -> None:
    session.require_writable()
    if not isinstance(table, str) or not table.strip():
        raise ForestQLError(f"into= must be the name of a table, not {table!r}.")
    found = session.run(
        """
        select starts_with(table_comment, $2) and lower($1) in (select lower(table_name) from fql.runs)
        from information_schema.tables
        where table_catalog = current_database() and table_schema = 'main' and lower(table_name) = lower($1)
        """,
        table,
        OURS,
    )
    if found and not found[0][0]:
        raise ForestQLError(
            f"The store has a table or view {table!r} that forestql did not make. Choose another name, or drop it."
        )
    if found and not replace:
        raise ForestQLError(
            f"The store already has a result {table!r}. Choose another name, or pass replace=True (--replace)."
        )


def _create(session: Session, target: str, part: pa.Table) -> None:
    with session.exposing(fql_part=part.slice(0, 0)):
        types = [line[1] for line in session.run("describe fql_part")]
    columns = [
        f"{identifier(name)} {kind} {_compression(kind, part[name])}"
        for name, kind in zip(part.column_names, types, strict=True)
    ]
    session.run(f"create or replace table {target} ({', '.join(columns)})")


def _compression(kind: str, column: pa.ChunkedArray) -> str:
    """DuckDB's own search for the best way takes longer than computing the contributions does."""
    if kind not in {"BIGINT", "INTEGER", "DOUBLE"}:
        return ""
    start = column[:1000].to_pylist()
    if 8 * len(list(groupby(start))) < len(start):  # A row's key, say, on each of the row's lines.
        return "using compression rle"
    return "using compression uncompressed" if kind == "DOUBLE" else ""


def _describe(session: Session, target: str, run: Run) -> None:
    columns = [line[0] for line in session.run(f"describe {target}")]
    text = f"{OURS}: {run.kind} for model {run.model}. See fql.runs."
    statements = [f"comment on table {target} is {literal(text)}"]
    statements += [
        f"comment on column {target}.{identifier(column)} is {literal(meaning)}"
        for column, meaning in meanings(run.kind).items()
        if column in columns
    ]
    session.run(";".join(statements))
