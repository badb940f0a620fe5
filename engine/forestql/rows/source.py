"""Rows of any origin, as named columns that can be read in Arrow batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import duckdb
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError, plain_errors
from forestql.model.columns import Column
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
    def of(cls, columns: Sequence[Column]) -> Self:
        return cls(
            [each.name for each in columns],
            [each.name for each in columns if each.labels is None],
            bool(columns) and columns[0].absent_is_missing,
            bool(columns) and columns[0].rounds_integer_arrays,
        )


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
    # For a column that is read as text only to get through Arrow. None stands for the index.
    original_type: Callable[[int | None], OriginalType | None] = lambda _: None
    # Refuses a column that the model's library would read otherwise than its values say.
    check: Callable[[int, Column], None] = lambda _place, _feature: None
    is_numbered: bool = False  # Whether its names are just 0, 1, 2, as pandas names an array's columns.
    is_arrow_frame: bool = False  # A polars frame or an Arrow table, which scikit-learn takes as it is.
    has_text_names: bool = True

    def whole(self, places: Sequence[int], features: Sequence[Column | None]) -> pa.Table:
        """All rows, for SQL to read. Text from a file is typed by its feature, if it is one."""
        table = pa.concat_tables(self.read(places))
        if self.notation is None:
            return pa.table(list(map(without_nan, table.columns)), table.column_names)
        return pa.table(list(map(self.notation.typed, table.columns, features)), table.column_names)


def from_relation(relation: duckdb.DuckDBPyRelation, description: str) -> Source:
    originals = [of_sql_type("json" if str(each) == "JSON" else each.id, str(each)) for each in relation.types]

    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        with plain_errors():
            columns = ", ".join(
                f'#{place + 1}{"::varchar" if originals[place] else ""} as "{number}"'
                for number, place in enumerate(places)
            )
            yield from tables_of(relation.select(columns).to_arrow_reader(BATCH_ROWS), description)

    return Source(
        description,
        list(relation.columns),
        len(relation.columns),
        read,
        types=lambda: [each.id for each in relation.types],
        original_type=lambda place: None if place is None else originals[place],
    )


def from_stream(reader: pa.RecordBatchReader, description: str) -> Source:
    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        return (table.select(places) for table in tables_of(reader, description))

    return Source(
        description, reader.schema.names, len(reader.schema), read, types=lambda: [*map(str, reader.schema.types)]
    )


def tables_of(reader: pa.RecordBatchReader, description: str) -> Iterator[pa.Table]:
    no_rows = [pa.nulls(0, kind) for kind in reader.schema.types]
    try:
        for columns in chain([no_rows], (batch.columns for batch in reader)):
            yield pa.table(list(map(plain, columns)), reader.schema.names)
    except (OSError, pa.ArrowException) as error:
        raise ForestQLError(f"Cannot read {description}: {error}") from error


def plain(column: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Without the types that DuckDB misreads or crashes on, and that Arrow's own functions refuse."""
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
