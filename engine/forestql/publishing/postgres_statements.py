"""Running statements in PostgreSQL, so that Ctrl-C stops them.

On the main thread, the driver takes Ctrl-C for itself, and forgets it if the statement ends first. So the driver is
called on another thread.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Thread
from typing import Any, TypeVar

import pyarrow as pa

POLL_SECONDS = 0.1  # Ctrl-C does not always end a wait that has no time limit.

Result = TypeVar("Result")


def interruptibly(call: Callable[[], Result], cancel: Callable[[], None] | None = None) -> Result:
    """After Ctrl-C, a call that has no way to be cancelled is left behind."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    try:
        while not future.done():
            wait([future], POLL_SECONDS)
        return future.result()
    finally:
        # The connection must not be closed while it is in use. The server ignores a request that comes too early.
        while cancel and not future.done():
            with suppress(Exception, KeyboardInterrupt):
                cancel()
                wait([future], POLL_SECONDS)


class Statements:
    """`cursor` is ADBC's."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def run(self, statement: str, *values: str) -> None:
        self._call(lambda: self._cursor.execute(statement, values or None))

    def run_all(self, *statements: str) -> None:
        """In one round trip. The cursor's `executescript` would commit."""
        with self._cursor.connection.cursor() as cursor:
            cursor.adbc_statement.set_sql_query(script := ";".join(statements))
            try:
                self._call(cursor.adbc_statement.execute_update)
            except Exception as error:
                error.args = (str(error).replace(f" '{script}'", ""),)  # A view's query may be megabytes long.
                raise

    def ask(self, query: str, *values: str) -> list[Any]:
        self.run(query, *values)
        return self._call(self._cursor.fetchall)

    def arrow(self, query: str) -> pa.Table:
        self.run(query)
        return self._call(self._cursor.fetch_arrow_table)

    def append(self, schema: str, table: str, rows: pa.RecordBatch) -> int:
        return self._call(lambda: self._cursor.adbc_ingest(table, rows, "append", db_schema_name=schema))

    def _call(self, call: Callable[[], Result]) -> Result:
        return interruptibly(call, self._cursor.connection.adbc_cancel)
