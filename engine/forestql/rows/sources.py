"""Whatever the user calls rows, as a Source."""

import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.rows.file import File
from forestql.rows.files import open_file
from forestql.rows.source import Expected, Source, from_relation, from_stream
from forestql.store.quoting import identifier
from forestql.store.session import Session, plain_errors


def open_source(rows: Any, session: Session, expected: Expected | None = None) -> Source:
    if isinstance(rows, pd.Series):
        rows = rows.to_frame().T.infer_objects()
    if isinstance(rows, pd.DataFrame):
        return _from_pandas(rows)
    if isinstance(rows, np.ndarray):
        return _from_numpy(rows)
    if isinstance(rows, duckdb.DuckDBPyRelation):
        return from_relation(rows, "relation")
    if isinstance(rows, str) and (table := find_table(rows, session)):
        with plain_errors():
            return replace(from_relation(session.connection.sql(f"from {identifier(*table)}"), rows), table=table)
    if isinstance(rows, str | os.PathLike | File):
        return open_file(rows if isinstance(rows, File) else File(rows), expected or Expected(), session.connection)
    if "polars" in sys.modules and isinstance(rows, sys.modules["polars"].LazyFrame):
        rows = rows.collect()
    if hasattr(rows, "__arrow_c_stream__"):
        return from_stream(pa.RecordBatchReader.from_stream(rows), type(rows).__name__)
    raise ForestQLError(
        f"Cannot read rows from a {type(rows).__name__}. Pass a pandas or polars frame, an Arrow table or stream, "
        "a numpy array, a DuckDB relation, a table's name or a file's path."
    )


def as_column(values: Any) -> pa.ChunkedArray:
    """Any list or array of values."""
    series = pd.Series(values if hasattr(values, "dtype") and not hasattr(values, "to_arrow") else list(values))
    column = pa.table([_to_arrow(series)], ["values"])[0]
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column


def _from_pandas(frame: pd.DataFrame) -> Source:
    def read(places: Sequence[int]) -> list[pa.Table]:
        columns = list(frame._iter_column_arrays())  # Making a Series of each takes longer than explaining a row.
        return [pa.table([_to_arrow(columns[place]) for place in places], [str(place) for place in places])]

    def index() -> pa.Array:
        if isinstance(frame.index, pd.MultiIndex):
            raise ForestQLError("A MultiIndex cannot be the key. Name a column with key=, or call reset_index().")
        return _to_arrow(frame.index)

    unnamed = frame.columns.tolist() == list(range(frame.shape[1]))
    names = None if unnamed else [str(name) for name in frame.columns.tolist()]
    source = Source("DataFrame", names, frame.shape[1], read, len(frame), index)
    source.types = lambda: [each.name for each in frame.dtypes]
    if frame.index.name is not None:
        source.index_name = str(frame.index.name)
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        source.index_name = "(index)"
    return source


def _to_arrow(column: Any) -> pa.Array:
    if column.dtype == np.float64:  # NaN is a gap as it stands, so the column needs no copy.
        return pa.array(np.asarray(column))
    try:
        return pa.array(
            pd.Series(column, dtype=column.dtype, copy=False) if column.dtype.kind in "mM" else column, from_pandas=True
        )
    except (pa.ArrowException, OverflowError):  # Python objects of several types, which only text can hold.
        return pa.array(pd.array(column, dtype="string"))


def _from_numpy(array: np.ndarray) -> Source:
    if array.ndim not in (1, 2):
        raise ForestQLError(f"An array of rows must have two dimensions, not {array.ndim}.")
    source = _from_pandas(pd.DataFrame(array if array.dtype.names else np.atleast_2d(array)).infer_objects())
    source.description = "ndarray"
    return source


def find_table(name: str, session: Session) -> tuple[str, ...] | None:
    """Its catalog, schema and name. Asked directly, DuckDB would also try files and variables."""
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
    return found[0] if found else None
