"""Rows of any origin, as named columns that can be read in Arrow batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import duckdb
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.rows.untyped import Notation
from forestql.rows.values import Column, without_nan
from forestql.store.session import plain_errors

BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Expected:
    """What the reader of a file is looking for."""

    names: Sequence[str] = ()
    numbers: Sequence[str] | None = None  # Those known to hold numbers; None if any may.

    @classmethod
    def of(cls, columns: Sequence[Column]) -> Self:
        return cls([each.name for each in columns], [each.name for each in columns if each.labels is None])


@dataclass
class Source:
    description: str
    names: list[str] | None  # None for an array, whose columns go by position.
    width: int
    # The columns at these places, as at least one table, so that even no rows have their types.
    read: Callable[[Sequence[int]], Iterable[pa.Table]]
    n_rows: int | None = None  # If known beforehand.
    index: Callable[[], pa.Array] | None = None  # The keys when no column is named.
    index_name: str = "(position)"  # What those keys are, as in fql.runs.
    notation: Notation | None = None  # For a file with no types, whose every column is read as text.
    table: tuple[str, ...] | None = None  # Its catalog, schema and name, if it is a table or view.
    types: Callable[[], list[str]] = list  # As pandas, DuckDB or Arrow names them; none for a file of text.

    def whole(self, places: Sequence[int], features: Sequence[Column | None]) -> pa.Table:
        """All rows, for SQL to read. Text from a file is typed by its feature, if it is one."""
        table = pa.concat_tables(self.read(places))
        if self.notation is None:
            return pa.table(list(map(without_nan, table.columns)), table.column_names)
        return pa.table(list(map(self.notation.typed, table.columns, features)), table.column_names)


def from_relation(relation: duckdb.DuckDBPyRelation, description: str) -> Source:
    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        with plain_errors():
            columns = ", ".join(f'#{place + 1} as "{number}"' for number, place in enumerate(places))
            yield from tables_of(relation.select(columns).to_arrow_reader(BATCH_ROWS), description)

    return Source(
        description,
        list(relation.columns),
        len(relation.columns),
        read,
        types=lambda: [each.id for each in relation.types],
    )


def from_stream(reader: pa.RecordBatchReader, description: str) -> Source:
    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        return (table.select(places) for table in tables_of(reader, description))

    return Source(
        description, reader.schema.names, len(reader.schema), read, types=lambda: [*map(str, reader.schema.types)]
    )


def tables_of(reader: pa.RecordBatchReader, description: str) -> Iterator[pa.Table]:
    yield reader.schema.empty_table()
    try:
        for batch in reader:
            yield pa.Table.from_batches([batch])
    except (OSError, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {description}: {error}") from error
