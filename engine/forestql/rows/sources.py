"""Whatever the user calls rows, as named columns that can be read in Arrow batches."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.rows import files
from forestql.store.quoting import identifier
from forestql.store.session import Session, plain_errors

BATCH_ROWS = 65_536


@dataclass
class Source:
    description: str
    names: list[str] | None  # None for an array, whose columns go by position.
    width: int
    # The columns at these places, as at least one table, so that even no rows have their types.
    read: Callable[[Sequence[int]], Iterable[pa.Table]]
    n_rows: int | None = None  # If known beforehand.
    index: Callable[[], pa.Array] | None = None  # The keys when no column is named.
    untyped: bool = False  # Whether every column is text only because the file has no types.


def open_source(rows: Any, session: Session) -> Source:
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    if isinstance(rows, pd.DataFrame):
        return _from_pandas(rows)
    if isinstance(rows, np.ndarray):
        return _from_numpy(rows)
    if isinstance(rows, duckdb.DuckDBPyRelation):
        return _from_relation(rows, "relation")
    if isinstance(rows, str | os.PathLike):
        return _from_name(rows, session)
    if "polars" in sys.modules and isinstance(rows, sys.modules["polars"].LazyFrame):
        rows = rows.collect()
    if hasattr(rows, "__arrow_c_stream__"):
        return _from_stream(pa.RecordBatchReader.from_stream(rows), type(rows).__name__)
    raise ForestQLError(
        f"Cannot read rows from a {type(rows).__name__}. Pass a pandas or polars frame, an Arrow table or stream, "
        "a numpy array, a DuckDB relation, a table's name or a file's path."
    )


def _from_pandas(frame: pd.DataFrame) -> Source:
    def read(places: Sequence[int]) -> list[pa.Table]:
        columns = [column for _, column in frame.items()]
        return [pa.table([_to_arrow(columns[place]) for place in places], [str(place) for place in places])]

    def index() -> pa.Array:
        if isinstance(frame.index, pd.MultiIndex):
            raise ForestQLError("A MultiIndex cannot be the key. Name a column with key=, or call reset_index().")
        return _to_arrow(frame.index)

    unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    names = None if unnamed else [str(name) for name in frame.columns]
    return Source("DataFrame", names, frame.shape[1], read, len(frame), index)


def _to_arrow(column: pd.Series | pd.Index) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Python objects of several types, which only text can hold.
        return pa.array(column.astype("string"), from_pandas=True)


def _from_numpy(array: np.ndarray) -> Source:
    if array.ndim not in (1, 2):
        raise ForestQLError(f"An array of rows must have two dimensions, not {array.ndim}.")
    source = _from_pandas(pd.DataFrame(array if array.dtype.names else np.atleast_2d(array)).infer_objects())
    source.description = "ndarray"
    return source


def _from_name(name: str | os.PathLike[str], session: Session) -> Source:
    if isinstance(name, str) and (relation := _find_table(name, session)) is not None:
        return _from_relation(relation, name)
    relation, untyped = files.read_file(Path(name), session.connection)
    source = _from_relation(relation, Path(name).name)
    source.untyped = untyped
    return source


def _find_table(name: str, session: Session) -> duckdb.DuckDBPyRelation | None:
    """By its name as it stands, or with its schema. Asked directly, DuckDB would also try files and variables."""
    with plain_errors():
        found = session.connection.execute(
            """
            select table_catalog, table_schema, table_name
            from information_schema.tables
            where lower($1) in (
                lower(concat_ws('.', table_catalog, table_schema, table_name)),
                case when table_schema = 'main' then lower(table_catalog || '.' || table_name) end,
                case when in_search_path(table_catalog, 'main') then lower(table_schema || '.' || table_name) end,
                case when in_search_path(table_catalog, table_schema) then lower(table_name) end
            )
            order by table_catalog <> 'temp', table_catalog <> current_database(), table_schema <> current_schema()
            """,
            [name],
        ).fetchall()
        return session.connection.sql(f"from {identifier(*found[0])}") if found else None


def _from_relation(relation: duckdb.DuckDBPyRelation, description: str) -> Source:
    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        with plain_errors():
            columns = ", ".join(f'#{place + 1} as "{number}"' for number, place in enumerate(places))
            yield from _tables(relation.select(columns).to_arrow_reader(BATCH_ROWS))

    return Source(description, list(relation.columns), len(relation.columns), read)


def _from_stream(reader: pa.RecordBatchReader, description: str) -> Source:
    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        return (table.select(places) for table in _tables(reader))

    return Source(description, reader.schema.names, len(reader.schema), read)


def _tables(reader: pa.RecordBatchReader) -> Iterator[pa.Table]:
    yield reader.schema.empty_table()
    try:
        for batch in reader:
            yield pa.Table.from_batches([batch])
    except (OSError, pa.ArrowException) as error:
        raise ForestQLError(f"The rows could not be read: {error}") from error
