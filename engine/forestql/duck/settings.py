"""DuckDB's settings: ours are fixed on our own cursors, and the user's stay as they are."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import duckdb

from forestql.duck.quoting import literal
from forestql.errors import ForestQLError

CACHE_BYTES = 256 << 20

# The settings that change what a query returns, with DuckDB's defaults. Our queries are written for these.
# TimeZone is not among them: our SQL does not depend on it, and the user's views, which our cursors read, may.
REQUIRED = {
    "arrow_large_buffer_size": "false",
    "arrow_lossless_conversion": "false",
    "arrow_output_list_view": "false",
    "arrow_output_version": "1.0",  # Also rules out string views.
    "default_collation": "",
    "default_null_order": "NULLS_LAST",
    "default_order": "ASCENDING",
    "disable_timestamptz_casts": "false",
    "error_on_division_by_zero": "true",
    "errors_as_json": "false",
    "ieee_floating_point_ops": "true",
    "integer_division": "false",
    "preserve_identifier_case": "preserve_case",
    "preserve_insertion_order": "true",
}


def pin(cursor: duckdb.DuckDBPyConnection) -> None:
    """Apply the REQUIRED settings to this cursor alone. A plain SET would change most for the whole database."""
    if cursor.execute("select current_setting('lock_configuration')").fetchall() == [(True,)]:
        _require_defaults(cursor)
    else:
        pinned = REQUIRED | {"enable_progress_bar": "false"}
        cursor.execute(";".join(f"set session {name} = {literal(value)}" for name, value in pinned.items()))


@contextmanager
def searching(connection: duckdb.DuckDBPyConnection, search_path: str) -> Iterator[None]:
    """Add to the end of a connection's search path for a while."""
    [(before,)] = connection.execute("select current_setting('search_path')").fetchall()
    connection.execute(f"set search_path = {literal(f'{before},{search_path}' if before else search_path)}")
    try:
        yield
    finally:
        with suppress(duckdb.TransactionException):  # An aborted transaction refuses every statement.
            connection.execute(f"set search_path = {literal(before)}" if before else "reset search_path")


def release_cache(cursor: duckdb.DuckDBPyConnection) -> None:
    """Drop the blocks that DuckDB has cached while writing, by lowering its memory limit for a moment.

    The limit can be read only rounded, so only the default can be restored exactly. A limit that the user has chosen
    is left alone, and bounds the cache itself.
    """
    [(cached, needed, limit)] = cursor.execute(
        """
        select sum(memory_usage_bytes) filter (where tag = 'BASE_TABLE') as cached,
            sum(memory_usage_bytes) - cached, current_setting('memory_limit')
        from duckdb_memory()
        """
    ).fetchall()
    if cached > CACHE_BYTES and limit == _default_memory_limit():
        try:
            cursor.execute(f"set memory_limit = '{needed + CACHE_BYTES // 2}B'")
        finally:
            cursor.execute("reset memory_limit")


@cache
def _default_memory_limit() -> str:
    with duckdb.connect() as fresh:
        return fresh.execute("select current_setting('memory_limit')").fetchall()[0][0]


def _require_defaults(cursor: duckdb.DuckDBPyConnection) -> None:
    for name, value in REQUIRED.items():
        [(found,)] = cursor.execute(f"select current_setting({literal(name)})::varchar").fetchall()
        if not value.startswith(found):  # ASC is ASCENDING too.
            raise ForestQLError(
                f"This connection has {name} = {found!r} and lock_configuration, so forestql cannot use {value!r} for "
                "its own queries. Call forestql.connect before locking the configuration, or leave that setting alone."
            )
