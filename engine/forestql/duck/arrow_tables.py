"""Arrow tables on their way into DuckDB."""

from __future__ import annotations

from typing import TYPE_CHECKING

import duckdb

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP = 122_880  # DuckDB's unit of storage.


def in_row_groups(table: pa.Table) -> pa.Table:
    """The same table in batches of a row group each, which DuckDB's threads compress and write side by side."""
    return table.from_batches(table.to_batches(ROW_GROUP), table.schema)


def declared_type(field: pa.Field) -> str | None:
    """The DuckDB type that a result's column must be given, where Arrow has none like it, such as UUID or ENUM."""
    declared = (field.metadata or {}).get(b"sql_type")
    if not declared:
        return None
    return str(duckdb.sqltype(declared.decode()))  # Parsed, so that nothing but a type gets into SQL.
