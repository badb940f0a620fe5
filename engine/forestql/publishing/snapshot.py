"""Publishing to a DuckDB file: a store of its own, built aside and renamed into place."""

import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import duckdb

from forestql.duck.opening import InUseError, attached, open_file, require_usable_name
from forestql.duck.quoting import identifier, literal
from forestql.duck.session import Session
from forestql.errors import ForestQLError, listed
from forestql.publishing.permissions import make_ready
from forestql.publishing.publication import WITHOUT_HIDDEN_LABELS, Publication, Table
from forestql.publishing.staging import staging
from forestql.store import schema
from forestql_sql import relations

# Marks a file as a snapshot, and lists what it was published with.
RECORD = "fql_private.published"

WITH_HIDDEN_LABELS = (
    "select distinct model from fql.labels anti join fql_private.distinguished_labels using (model, feature, code)"
)

# Everything in the database `other` that somebody could have put there, and when if it can be replaced.
INVENTORY = """
    select schema_name || '.' || table_name as name, '' as version from duckdb_tables() where database_name = 'other'
    union select schema_name || '.' || view_name, '' from duckdb_views() where database_name = 'other'
    union select schema_name || '.' || function_name, '' from duckdb_functions()
        where database_name = 'other' and schema_name <> 'fql_private'
    union select 'model ' || model, model_id from other.fql.models
    union select 'main.' || table_name, created_at::varchar from other.fql.runs
"""


def publish(publication: Publication, target: Path) -> dict[str, int]:
    require_usable_name(target)
    if not target.parent.is_dir():
        raise ForestQLError(f"Cannot create {target}: there is no folder {target.parent}.")
    if publication.store_path and target.exists() and target.samefile(publication.store_path):
        raise ForestQLError(f"{target} is the store itself. Publish to another file.")
    target = target.resolve()  # A link stays a link.
    with staging(target.with_name(f".{target.name}.publishing"), target) as work:
        _require_replaceable(target, work)
        new = work / "new"
        with _opened(new) as session:
            schema.prepare(session)
        renumbered = [model for (model,) in publication.cursor.execute(WITH_HIDDEN_LABELS).fetchall()]
        row_counts = _fill(publication, new, renumbered)
        with _opened(new) as session:
            for model in renumbered:
                schema.summarise(session, model)
        with attached(new, read_only=False) as scratch:
            scratch.execute(f"create table other.{RECORD} as {INVENTORY}; checkpoint other")
        make_ready(new, target, publication.store_path)
        _require_no_log(target)
        try:
            new.replace(target)
        except PermissionError as error:
            raise ForestQLError(f"Cannot replace {target}: {error.strerror}. On Windows, close its readers.") from error
    return row_counts


@contextmanager
def _opened(path: Path) -> Iterator[Session]:
    with open_file(path, read_only=False) as connection, closing(Session(connection)) as session:
        yield session
        session.run("checkpoint")


def _fill(publication: Publication, path: Path, renumbered: list[str]) -> dict[str, int]:
    """Copy table by table, since a copy of the file would keep the user's other tables in its free blocks.

    The summaries of the `renumbered` models are left out, since they refer to labels by their old codes.
    """
    cursor, alias = publication.cursor, f"fql_snapshot_{uuid.uuid4().hex}"
    cursor.execute(f"attach {literal(str(path))} as {alias} (read_write)")
    try:
        sources = {f"{table.schema}.{table.name}": table for table in publication.tables}
        row_counts = {}
        for name in ["fql.runs", *schema.model_tables()]:
            source = sources[name].source if name in sources else WITHOUT_HIDDEN_LABELS.get(name, name)
            if name.startswith(schema.STORED) and renumbered:
                source += f" where model not in ({', '.join(map(literal, renumbered))})"
            [(row_counts[name],)] = cursor.execute(f"insert into {alias}.{name} by name from {source}").fetchall()
        ours = {relation.name for relation in relations()}
        row_counts |= {name: _copy(cursor, table, alias) for name, table in sources.items() if name not in ours}
        cursor.execute("commit")
        cursor.execute(f"checkpoint {alias}")
    finally:
        with suppress(duckdb.TransactionException):  # There is none once it is committed.
            cursor.execute("rollback")
        cursor.execute(f"detach database if exists {alias}")
    return {name: row_counts[name] for name in sources if name in row_counts}


def _copy(cursor: duckdb.DuckDBPyConnection, table: Table, alias: str) -> int:
    target = identifier(alias, table.schema, table.name)
    cursor.execute(f"create schema if not exists {identifier(alias, table.schema)}")
    [(n_rows,)] = cursor.execute(f"create table {target} as from {table.source}").fetchall()
    if table.comment:
        cursor.execute(f"comment on table {target} is {literal(table.comment)}")
    for column in table.columns:
        if column.comment:
            cursor.execute(f"comment on column {target}.{identifier(column.name)} is {literal(column.comment)}")
    return n_rows


def _require_replaceable(target: Path, work: Path) -> None:
    _require_no_log(target)
    if not target.exists():
        return
    try:
        added = _added_since(target)
    except InUseError:
        # Many BI tools lock a file as if to write. Another process copies it, since the lock may be this one's,
        # and closing the file here would drop it.
        copy = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
        if subprocess.run([sys.executable, "-I", "-c", copy, target, work / "old"], capture_output=True).returncode:
            raise
        added = _added_since(work / "old")
    if added is None:
        raise ForestQLError(f"{target} is not a snapshot that forestql published. Choose another file, or delete it.")
    if added:
        raise ForestQLError(
            f"{target} has gained {listed(added)} since it was published, which publishing again would destroy. "
            "Choose another file, or delete this one."
        )


def _added_since(path: Path) -> list[str] | None:
    """What a snapshot holds that was not published, or None if it is no snapshot."""
    with attached(path, read_only=True) as scratch:
        try:
            added = scratch.execute(f"from ({INVENTORY}) except from other.{RECORD}").fetchall()
        except duckdb.CatalogException:
            return None
    return sorted({name for name, _ in added} - {RECORD, *(relation.name for relation in relations())})


def _require_no_log(target: Path) -> None:
    """Refuse a target that has a write-ahead log, which DuckDB would apply to the new file."""
    if (log := target.with_name(f"{target.name}.wal")).exists():
        raise ForestQLError(
            f"{log} holds changes that a program has made to {target.name}. "
            "Close that program; if it has ended, delete both files or choose another."
        )
