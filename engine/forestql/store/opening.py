"""Opening a store's file."""

from pathlib import Path

import duckdb

from forestql.errors import ForestQLError
from forestql.store.quoting import literal
from forestql.store.session import Session, plain_errors

# The oldest DuckDB that must be able to read a store. Left alone, 2.0 writes files that 1.x cannot open.
STORAGE_VERSION = "v1.4.0"


def open_file(path: Path, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    if path.name.partition(".")[0].lower() in {"fql", "fql_private"}:
        raise ForestQLError(f"A store cannot be named {path.name}: SQL would confuse it with the schema. Rename it.")
    if path.exists():
        # DuckDB would open a CSV or Parquet file as a database in memory, and lose whatever is written to it.
        if not path.is_file() or _magic(path) != b"DUCK":
            raise ForestQLError(f"{path} is not a DuckDB file.")
    elif read_only:
        raise ForestQLError(f"There is no store at {path}.")
    else:
        _create(path)
    with plain_errors():
        return duckdb.connect(path, read_only=read_only)


def checkpoint(session: Session) -> None:
    """Move all that is written into the file itself. DuckDB's `close` hides a failure to do so."""
    try:
        if session.path and not session.read_only:
            session.run("checkpoint")
    except ForestQLError as error:
        # No fault of the file: the user has closed the connection, or has a transaction open elsewhere.
        if not isinstance(error.__cause__, duckdb.ConnectionException | duckdb.TransactionException):
            raise


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(12)[8:]


def _create(path: Path) -> None:
    """By a connection of its own: DuckDB refuses a second one to a file whose settings differ from the first's."""
    if not path.parent.is_dir():
        raise ForestQLError(f"Cannot create {path}: there is no folder {path.parent}.")
    with plain_errors(), duckdb.connect() as scratch:
        scratch.execute(f"attach {literal(str(path))} as new (type duckdb, storage_version '{STORAGE_VERSION}')")
