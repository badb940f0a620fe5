"""forestql's connection to a DuckDB database."""

from __future__ import annotations

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import duckdb

from forestql.duck import settings
from forestql.duck.quoting import identifier, literal
from forestql.errors import ForestQLError, plain_errors

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_open: WeakSet[Session] = WeakSet()

# The sessions that were open when this process was forked. Their files are still the parent's, so they are kept
# alive here: DuckDB writes to a file when its last connection goes.
_inherited: list[Session] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.extend(_open))


class Session:
    """The user's rows are read through `connection`, which knows their temporary tables.

    All else goes through a cursor of our own, so that rows can stream in while results are written, and so
    that no transaction of the user's is ever committed or aborted. One thread at a time holds `lock`.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, *, read_only: bool = False) -> None:
        self.connection = connection
        self.lock = threading.RLock()
        self.catalog, self.path, opened_read_only = connection.execute(
            "select database_name, path, readonly from duckdb_databases() where database_name = current_database()"
        ).fetchall()[0]
        self.read_only = read_only or opened_read_only
        self.layer: str | None = None  # See `layering`.
        self.before_first_write: Callable[[Session], None] | None = None
        self._cursor = self.cursor()
        _open.add(self)

    def cursor(self) -> duckdb.DuckDBPyConnection:
        """A new cursor that reads the store as our queries expect, whatever the user's settings."""
        cursor = self.connection.cursor()
        settings.pin(cursor)
        cursor.execute(f"set search_path = {literal(self.search_path)}")
        return cursor

    @property
    def search_path(self) -> str:
        """Where our SQL finds names. DuckDB looks for a listed schema only in the database that is listed with it."""
        layered = [identifier(self.layer, schema) for schema in ("fql", "fql_private")] if self.layer else []
        return ",".join([identifier(self.catalog, "main"), *layered])

    @contextmanager
    def layering(self) -> Iterator[None]:
        """What is created inside goes to a database in memory, whose schemas then stand in for the store's own."""
        self.layer = f"fql_layer_{uuid.uuid4().hex}"
        self.run(f"attach ':memory:' as {self.layer} (read_write); use {self.layer}")
        yield
        self.run(f"set search_path = {literal(self.search_path)}")

    def users_query(self, sql: str, parameters: Sequence[Any] | Mapping[str, Any] | None) -> pd.DataFrame:
        """Run a query on the user's own connection, which sees the layer meanwhile."""
        with self.lock, plain_errors():
            if self.is_inherited and not self._only_reads(sql):
                self.require_writable()
            with settings.searching(self.connection, self.search_path) if self.layer else nullcontext():
                if (result := self.connection.execute(sql, parameters)) is None:
                    raise ForestQLError("The query is empty.")
                return result.df()

    def _only_reads(self, sql: str) -> bool:
        return all(statement.type.name == "SELECT" for statement in self.connection.extract_statements(sql))

    def run(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """Run a statement and return its rows. It always fetches them, since DuckDB loses a late error otherwise."""
        with self.lock, plain_errors():
            return self._cursor.execute(sql, values).fetchall()

    def frame(self, sql: str, *values: Any) -> pd.DataFrame:
        with self.lock, plain_errors():
            return self._cursor.execute(sql, values).df()

    def arrow(self, sql: str, *values: Any) -> pa.Table:
        with self.lock, plain_errors():
            return self._cursor.sql(sql, params=values or None).to_arrow_table()

    @contextmanager
    def exposing(self, **tables: Any) -> Iterator[None]:
        """Let our SQL read Arrow tables or streams under these names for a while."""
        with self.lock:
            try:
                with plain_errors():
                    for name, table in tables.items():
                        self._cursor.register(name, table)
                yield
            finally:
                for name in tables:
                    with suppress(duckdb.Error):  # An aborted transaction refuses this, and drops them itself.
                        self._cursor.unregister(name)

    def append(self, target: str, table: pa.Table) -> None:
        """Insert rows. This avoids `exposing`, since a transaction keeps every registered table alive until it ends."""
        with self.lock, plain_errors():
            self._cursor.from_arrow(table).insert_into(target)

    def release_cache(self) -> None:
        """Keep a long write from filling the memory with blocks that are on disk already."""
        with suppress(duckdb.Error), self._cursor.cursor() as aside:  # An error here must not abort our transaction.
            settings.release_cache(aside)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all of the writes inside, or none of them."""
        self.require_writable()
        with self.lock:
            if first := self.before_first_write:
                self.before_first_write = None
                try:
                    first(self)
                except BaseException:
                    self.before_first_write = first
                    raise
            self.run("begin")
            try:
                yield
                self.run("commit")
            except BaseException:
                with suppress(duckdb.Error):  # A failed commit has rolled back already.
                    self._cursor.execute("rollback")
                raise

    def require_writable(self) -> None:
        if self.read_only:
            raise ForestQLError("The store is open read-only. Open it without read_only=True to change it.")
        if self.is_inherited:
            raise ForestQLError(
                "This process was forked from one that has the store open, so what it wrote would be lost. "
                "Return the results to the parent process and store them there, or use threads."
            )

    @property
    def is_inherited(self) -> bool:
        """Whether the database belongs to a parent process. Connecting to its file again gives the same database."""
        return any(each is self or (self.path and each.path == self.path) for each in _inherited)

    @property
    def threads(self) -> int:
        """How many threads to use. DuckDB's setting governs the kernels too."""
        return self.run("select current_setting('threads')")[0][0]

    def close(self) -> None:
        _open.discard(self)
        if self.layer:
            with suppress(duckdb.ConnectionException):  # The user has closed the connection.
                self._cursor.execute(f"use {identifier(self.catalog, 'main')}; detach database if exists {self.layer}")
        self._cursor.close()
