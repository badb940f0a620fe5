"""Opening a store's file."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from forestql.duck.quoting import literal
from forestql.duck.session import Session
from forestql.errors import ForestQLError, plain_errors

# The oldest DuckDB that must be able to read a store. Left alone, 2.0 writes files that 1.x cannot open.
STORAGE_VERSION = "v1.4.0"
PAGE_BYTES = 4096  # DuckDB writes whole pages.
HEADER_BYTES = 3 * PAGE_BYTES

# A URL, even once Path has merged its slashes, or a connection string. Never repeat one: it may hold a password.
ADDRESS = re.compile(r"^[\w+.:-]{2,}:/|^[^/\\]{2,}:[^/\\]*@|\b(password|dbname) *=", re.IGNORECASE)

_opening = threading.Lock()  # One thread's check of a file would look like a rival to another's.


class InUseError(ForestQLError):
    """Another program or connection has the file open."""


def open_memory() -> duckdb.DuckDBPyConnection:
    return _without_downloads(duckdb.connect())


def open_file(path: Path, *, read_only: bool) -> duckdb.DuckDBPyConnection:
    if ADDRESS.search(str(path)):
        raise ForestQLError("A store is a DuckDB file on this machine, not a server's address.")
    require_usable_name(path)
    if read_only and not path.exists():
        raise ForestQLError(f"There is no store at {path}.")
    if not path.parent.is_dir():
        raise ForestQLError(f"Cannot create {path}: there is no folder {path.parent}.")
    if not read_only and "?" in str(path.absolute().parent):  # It looks for the write-ahead log in another folder.
        raise ForestQLError(f"DuckDB cannot write {path}, since a folder above it has a '?' in its name. Rename that.")
    with _opening:
        # A file in use is a DuckDB file, and a second connection in this process may share it.
        with suppress(InUseError), attached(path, read_only=path.exists()) as scratch:
            _require_whole(scratch, path)
        with _explained(path):
            return _without_downloads(duckdb.connect(path.absolute(), read_only=read_only))


@contextmanager
def attached(path: Path, *, read_only: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection of its own that has the file as `other`, creating it if need be.

    `connect` cannot serve: it opens a CSV file as a database in memory, and settings given to it would make DuckDB
    refuse the user's own connection to the file. Nor can `open`: closing a file drops this process's lock on it.
    """
    if path.exists() and not path.is_file():
        raise ForestQLError(f"{path} is not a DuckDB file.")
    mode = "read_only" if read_only else f"storage_version '{STORAGE_VERSION}'"
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as scratch:
        with _explained(path):
            scratch.execute(f"attach {literal(str(path.absolute()))} as other (type duckdb, {mode})")
        yield scratch


def require_usable_name(path: Path) -> None:
    if path.name.partition(".")[0].lower() in {"fql", "fql_private"}:
        raise ForestQLError(f"A store cannot be named {path.name}: SQL would confuse it with the schema. Rename it.")


def checkpoint(session: Session) -> None:
    """Move all that is written into the file itself. DuckDB's `close` hides a failure to do so."""
    try:
        if session.path and not session.read_only and not session.is_inherited:
            session.run("checkpoint")
    except ForestQLError as error:
        # Nothing is wrong with the file: the user has closed the connection, or has a transaction open elsewhere.
        if not isinstance(error.__cause__, duckdb.ConnectionException | duckdb.TransactionException):
            raise


def _without_downloads(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    """Stop DuckDB from fetching and running any extension that a query mentions. INSTALL still works.

    The setting belongs to the whole database, so it stays as it is if another connection was there first.
    """
    if connection.execute("from duckdb_connection_count()").fetchall() == [(1,)]:
        connection.execute("set autoinstall_known_extensions = false")
    return connection


def _require_whole(scratch: duckdb.DuckDBPyConnection, path: Path) -> None:
    """Refuse a file that has lost its end. DuckDB would open it, and fail only when a query got there."""
    [(used,)] = scratch.execute(
        "select used_blocks * block_size from pragma_database_size() where database_name = 'other'"
    ).fetchall()
    if path.stat().st_size < HEADER_BYTES + used:
        raise _cut_short(path)


def _cut_short(path: Path) -> ForestQLError:
    return ForestQLError(
        f"{path} is cut short at {path.stat().st_size:,} bytes, as by a copy that did not finish. "
        "Copy it again, or restore it from a backup."
    )


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Say why DuckDB could not open a file, and what to do."""
    with plain_errors():
        try:
            yield
        except duckdb.Error as error:
            text = str(error)
            if "Conflicting lock" in text or "already open in" in text:  # The second is Windows' wording.
                raise _locked(path, text) from error
            if "Unique file handle conflict" in text or "different configuration" in text:
                raise InUseError(
                    f"This program has {path} open already, attached or with another read_only or settings. "
                    "Close that connection, or pass it to forestql.connect."
                ) from error
            if "not a valid DuckDB database" in text:
                raise ForestQLError(f"{path} is not a DuckDB file.") from error
            if "Could not read enough bytes" in text:
                raise _cut_short(path) from error
            raise


def _locked(path: Path, text: str) -> InUseError:
    holder = re.search(r"(?:held|open) in\s+(.*?PID \d+\)?)", text)
    return InUseError(
        f"{path} is locked by {holder[1] if holder else 'another program'}. A DuckDB file takes one writer or many "
        "readers, never both. Wait for that program, or close it. To keep a dashboard from blocking a store, "
        "give it a snapshot: forestql publish STORE dashboard.duckdb"
    )
