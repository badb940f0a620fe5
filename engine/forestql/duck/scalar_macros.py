"""What values read as. The store's own scalar macros decide, so that Python and SQL cannot disagree."""

import os
from functools import cache

import duckdb
import pyarrow as pa

from forestql.duck.opening import open_memory
from forestql.errors import plain_errors
from forestql_sql import REFERENCE, relations

MACROS = ["label_number", "label_key", "label_type", "time_count", "number_text", "value_description"]


def evaluate(expressions: str, /, **columns: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Evaluate SQL expressions on each row of these columns."""
    with plain_errors(), _scratch(os.getpid()).cursor() as cursor:
        cursor.execute("set timezone = 'UTC'")
        return cursor.from_arrow(pa.table(columns)).select(expressions).to_arrow_table()


def spellings(array: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Each value's text, its number, and its number where yes and no count too."""
    return evaluate(
        "raw_value::varchar as text, try_cast(raw_value as double) as number, "
        "fql_private.label_number(raw_value) as label_number",
        raw_value=array,
    )


@cache
def _scratch(process: int) -> duckdb.DuckDBPyConnection:
    """A connection that has the macros. There is one per process, since a connection does not survive a fork."""
    connection = open_memory()
    connection.execute("create schema fql_private")
    needed = {f"fql_private.{name}" for name in MACROS}
    for relation in reversed(relations()):
        if relation.name in needed:
            needed.update(REFERENCE.findall(relation.sql))
    for relation in relations():
        if relation.name in needed:
            connection.execute(relation.sql)
    return connection
