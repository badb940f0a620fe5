"""forestql's line to a DuckDB database."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import duckdb

from forestql.errors import ForestQLError
from forestql.store.quoting import identifier, literal

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

CACHE_BYTES = 256 << 20
GUARD_MARK = "forestql: "  # What fql_private.guard puts before its messages.


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise DuckDB's errors as forestql's."""
    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        raise ForestQLError(str(error).split(GUARD_MARK, 1)[-1]) from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # How DuckDB reports Ctrl-C during a query.
            raise KeyboardInterrupt from None
        raise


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
        self._cursor = connection.cursor()
        self._cursor.execute(f"use {identifier(self.catalog, 'main')}")
        self._cursor.execute("set enable_progress_bar = false")

    def run(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """Always fetches, since DuckDB loses a late error otherwise."""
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
        """Not by `exposing`: a transaction keeps every table that was registered in it alive until it ends."""
        with self.lock, plain_errors():
            self._cursor.from_arrow(table).insert_into(target)

    def release_cache(self) -> None:
        """DuckDB caches every block that it writes, up to its memory limit. Lowering that for a moment drops them."""
        with suppress(duckdb.Error), self._cursor.cursor() as aside:  # An error here must not abort our transaction.
            cached, needed, limit = aside.execute(
                """
                select sum(memory_usage_bytes) filter (where tag = 'BASE_TABLE') as cached,
                    sum(memory_usage_bytes) - cached, current_setting('memory_limit')
                from duckdb_memory()
                """
            ).fetchall()[0]
            if cached > CACHE_BYTES:
                try:
                    aside.execute(f"set memory_limit = '{needed + CACHE_BYTES // 2}B'")
                finally:
                    aside.execute(f"set memory_limit = {literal(limit)}")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the writes inside, or none."""
        self.require_writable()
        with self.lock:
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

    @property
    def threads(self) -> int:
        """DuckDB's setting governs the kernels too."""
        return self.run("select current_setting('threads')")[0][0]

    def close(self) -> None:
        self._cursor.close()
