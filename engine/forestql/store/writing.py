"""What all writes share."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP = 122_880  # DuckDB's unit of storage.


def in_pieces(table: pa.Table) -> pa.Table:
    """The same table in batches of a row group each, which DuckDB's threads compress and write side by side."""
    return table.from_batches(table.to_batches(ROW_GROUP), table.schema)


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
