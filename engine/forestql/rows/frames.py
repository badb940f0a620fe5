"""pandas frames, NumPy arrays and SciPy matrices as rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.model.columns import Column
from forestql.rows.original_types import OriginalType, spelt
from forestql.rows.source import Expected, Source, plain

DENSE_VALUES = 4_000_000  # How much of a sparse matrix is made dense at once.


def as_column(values: Any) -> pa.ChunkedArray:
    """Any list or array of values."""
    series = pd.Series(values if hasattr(values, "dtype") and not hasattr(values, "to_arrow") else list(values))
    column = pa.table([_to_arrow(series)], ["values"])[0]
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column


def from_pandas(frame: pd.DataFrame) -> Source:
    columns = list(frame._iter_column_arrays())  # Making a Series of each takes longer than explaining a row.

    def read(places: Sequence[int]) -> list[pa.Table]:
        return [pa.table([_to_arrow(columns[place]) for place in places], [str(place) for place in places])]

    def index() -> pa.Array:
        if isinstance(frame.index, pd.MultiIndex):
            raise ForestQLError("A MultiIndex cannot be the key. Name a column with key=, or call reset_index().")
        return _to_arrow(frame.index)

    def original_type(place: int | None) -> OriginalType | None:
        found = spelt(frame.index if place is None else columns[place])
        return found[1] if found else None

    labels = frame.columns.tolist()
    source = Source("DataFrame", list(map(_column_name, labels)), len(labels), read, len(frame), index)
    source.is_numbered = labels == list(range(len(labels)))
    source.has_text_names = any(isinstance(label, str) for label in labels)
    source.types = lambda: [getattr(each, "subtype", each).name for each in frame.dtypes]
    source.original_type = original_type
    source.check = lambda place, feature: _check(columns[place], feature)
    if frame.index.name is not None:
        source.index_name = str(frame.index.name)
    elif not frame.index.equals(pd.RangeIndex(len(frame))):
        source.index_name = "(index)"
    return source


def from_numpy(array: np.ndarray, expected: Expected) -> Source:
    if array.ndim not in (1, 2):
        raise ForestQLError(f"An array of rows must have two dimensions, not {array.ndim}.")
    if array.dtype.kind in "iu" and expected.rounds_integer_arrays:
        array = array.astype(np.float32)
    source = from_pandas(pd.DataFrame(array if array.dtype.names else np.atleast_2d(array)).infer_objects())
    source.description = "ndarray"
    if not array.dtype.names:
        source.names = None
    return source


def from_sparse(matrix: Any, expected: Expected) -> Source:
    """An entry that the matrix leaves out is zero, or a missing value if the model's library takes it for one."""
    if matrix.ndim != 2:
        raise ForestQLError(f"A sparse matrix of rows must have two dimensions, not {matrix.ndim}.")
    if expected.absent_is_missing is None:
        raise ForestQLError(
            "This Pipeline reads an entry that a sparse matrix leaves out as neither zero nor NaN. Add it again with "
            "missing=0."
        )
    rows, (n_rows, width) = matrix.tocsr(), matrix.shape

    def read(places: Sequence[int]) -> Iterator[pa.Table]:
        size = max(1, DENSE_VALUES // max(1, len(places)))
        for start in range(0, max(n_rows, 1), size):
            entries = rows[start : start + size][:, list(places)].tocoo()
            entries.sum_duplicates()
            dense = np.full(entries.shape[::-1], np.nan if expected.absent_is_missing else 0.0)
            dense[entries.col, entries.row] = entries.data
            yield pa.table(list(dense), [str(place) for place in places])

    return Source(type(matrix).__name__, None, width, read, n_rows, types=lambda: [matrix.dtype.name] * width)


def _check(column: Any, feature: Column) -> None:
    if not feature.allows_none and column.dtype == object and any(value is None for value in column):
        raise ForestQLError(
            f"Column {feature.name!r} has None, which this model does not read as a missing value, as it does NaN. "
            "Replace None with NaN."
        )
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if feature.value_type == "code" and is_categorical and list(column.categories) != [*range(len(column.categories))]:
        raise ForestQLError(
            f"Column {feature.name!r} is categorical, but this model records only codes, not labels. Pass the codes "
            "that it was fitted on, such as .cat.codes."
        )


def _column_name(label: Any) -> str:
    """The levels of a MultiIndex are joined as XGBoost joins them."""
    return " ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _to_arrow(column: Any) -> pa.Array:
    if column.dtype == np.float64:  # NaN is a missing value as it stands, so the column needs no copy.
        return pa.array(np.asarray(column))
    if isinstance(column.dtype, pd.SparseDtype):
        return _to_arrow(np.asarray(column))
    if found := spelt(column):
        column = found[0]
    try:
        typed = pd.Series(column, dtype=column.dtype, copy=False) if column.dtype.kind in "mM" else column
        return plain(pa.array(typed, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # Python objects of several types, which only text can hold.
        return pa.array(pd.array(column, dtype="string"))
