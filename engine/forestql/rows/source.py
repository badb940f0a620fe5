"""Rows of any origin, as named columns that can be read in Arrow batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import duckdb
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError, plain_errors
from forestql.model.columns import Column, raw_columns
from forestql.rows.files.text_values import Notation
from forestql.rows.original_types import OriginalType, of_sql_type
from forestql.rows.values import is_text, without_nan

BATCH_ROWS = 65_536


@dataclass(frozen=True)
class Expected:
    """What a reader is looking for, and how the model takes what it finds."""

    names: Sequence[str] = ()
    numbers: Sequence[str] | None = None  # Those known to hold numbers; None if any may.
    absent_is_missing: bool | None = False  # These two are as in fql.models.
    rounds_integer_arrays: bool = False

    @classmethod
    def of(cls, columns: list[Column]) -> Self:
        columns = raw_columns(columns)
        return cls(
            [each.name for each in columns],
            [each.name for each in columns if each.labels is None],
            bool(columns) and columns[0].absent_is_missing,
            bool(columns) and columns[0].rounds_integer_arrays,
        )


@dataclass(frozen=True)
class Source:
    """Rows that have been opened but not read. Kinds of source that know more about their columns subclass this."""

    description: str
    names: list[str] | None  # None for an array, whose columns go by position.
    width: int
    # Gives the columns at these indices as at least one table, so that their types are known even with no rows.
    read: Callable[[Sequence[int]], Iterable[pa.Table]]
    n_rows: int | None = None  # If known beforehand.
    types: Sequence[str] = ()  # As pandas, DuckDB or Arrow names them; none for a file of text.
    index_name: str = "(position)"  # What the keys are when no column is named, as in fql.runs.
    notation: Notation | None = None  # For a file with no types, whose every column is read as text.
    table: tuple[str, ...] | None = None  # Its catalog, schema and name, if it is a table or view.
    is_numbered: bool = False  # Whether its names are just 0, 1, 2, as pandas names an array's columns.
    is_arrow_frame: bool = False  # A polars frame or an Arrow table, which scikit-learn takes as it is.
    has_text_names: bool = True

    def default_keys(self) -> pa.Array | None:
        """The keys when no column is named, or None if the rows are just numbered."""
        return None

    def original_type(self, index: int | None) -> OriginalType | None:
        """The type of a column that is read as text only to get through Arrow. None stands for the default keys."""
        return None

    def check(self, index: int, feature: Column) -> None:
        """Refuse a column that the model's library would read differently from forestql."""

    def whole(self, indices: Sequence[int], features: Sequence[Column | None]) -> pa.Table:
        """All rows, for SQL to read. Text from a file is typed by its feature, if it is one."""
        table = pa.concat_tables(self.read(indices))
        if self.notation is None:
            return pa.table(list(map(without_nan, table.columns)), table.column_names)
        return pa.table(list(map(self.notation.typed, table.columns, features)), table.column_names)


@dataclass(frozen=True, kw_only=True)
class RelationSource(Source):
    """The rows of a DuckDB table or query."""

    original_types: Sequence[OriginalType | None]

    def original_type(self, index: int | None) -> OriginalType | None:
        return None if index is None else self.original_types[index]


def from_relation(relation: duckdb.DuckDBPyRelation, description: str) -> Source:
    originals = [of_sql_type("json" if str(each) == "JSON" else each.id, str(each)) for each in relation.types]

    def read(indices: Sequence[int]) -> Iterator[pa.Table]:
        values = [f"#{index + 1}::varchar" if originals[index] else f"#{index + 1}" for index in indices]
        columns = ", ".join(f'{value} as "{number}"' for number, value in enumerate(values))
        with plain_errors():
            yield from tables_of(relation.select(columns).to_arrow_reader(BATCH_ROWS), description)

    names, types = list(relation.columns), [each.id for each in relation.types]
    return RelationSource(description, names, len(names), read, types=types, original_types=originals)


def from_stream(reader: pa.RecordBatchReader, description: str) -> Source:
    def read(indices: Sequence[int]) -> Iterator[pa.Table]:
        return (table.select(indices) for table in tables_of(reader, description))

    types = [str(each) for each in reader.schema.types]
    return Source(description, reader.schema.names, len(types), read, types=types)


def tables_of(reader: pa.RecordBatchReader, description: str) -> Iterator[pa.Table]:
    no_rows = [pa.nulls(0, kind) for kind in reader.schema.types]
    try:
        for columns in chain([no_rows], (batch.columns for batch in reader)):
            yield pa.table(list(map(plain, columns)), reader.schema.names)
    except (OSError, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {description}: {error}") from error


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Convert the types that DuckDB misreads or crashes on, and those that Arrow's own functions refuse."""
    kind = column.type
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array(list(map(plain, column.chunks or [pa.nulls(0, kind)])))
    if pa.types.is_dictionary(kind) and not is_text(kind.value_type):
        return plain(column.dictionary).take(column.indices)
    if kind == pa.bool8():
        return column.storage.cast(pa.bool_())
    if isinstance(kind, pa.BaseExtensionType):  # Such as UUIDs, or pandas' periods and bands.
        return pa.array([None if pd.isna(each) else str(each) for each in _python_values(column)], pa.string())
    return column


def _python_values(column: pa.ExtensionArray) -> Iterable[Any]:
    return column.to_pandas() if column.type.extension_name.startswith("pandas.") else column.to_pylist()
