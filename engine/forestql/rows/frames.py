"""pandas frames, NumPy arrays and SciPy matrices as rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.model.columns import Column
from forestql.rows.original_types import OriginalType, spelt
from forestql.rows.source import Expected, Source, plain

DENSE_VALUES = 4_000_000  # How much of a sparse matrix is made dense at once.
FEW_ROWS = 200  # Up to this many rows, copying a whole frame is quicker than making a Series of each column.


def as_column(values: Any) -> pa.ChunkedArray:
    """Any list or array of values, as an Arrow column."""
    series = pd.Series(values if hasattr(values, "dtype") and not hasattr(values, "to_arrow") else list(values))
    column = pa.table([_to_arrow(series)], ["values"])[0]
    return column.cast(pa.float64()) if pa.types.is_null(column.type) else column


@dataclass(frozen=True, kw_only=True)
class FrameSource(Source):
    """The rows of a pandas DataFrame."""

    arrays: Sequence[Any]  # Each column's NumPy or pandas array.
    frame_index: pd.Index

    def default_keys(self) -> pa.Array:
        if isinstance(self.frame_index, pd.MultiIndex):
            raise ForestQLError("A MultiIndex cannot be the key. Name a column with key=, or call reset_index().")
        return _to_arrow(self.frame_index)

    def original_type(self, index: int | None) -> OriginalType | None:
        found = spelt(self.frame_index if index is None else self.arrays[index])
        return found[1] if found else None

    def check(self, index: int, feature: Column) -> None:
        _check(self.arrays[index], feature)


def from_pandas(frame: pd.DataFrame) -> Source:
    labels, dtypes = frame.columns.tolist(), frame.dtypes.tolist()
    arrays = _column_arrays(frame, dtypes)

    def read(indices: Sequence[int]) -> list[pa.Table]:
        return [pa.table([_to_arrow(arrays[index]) for index in indices], [str(index) for index in indices])]

    return FrameSource(
        "DataFrame",
        [_column_name(label) for label in labels],
        len(labels),
        read,
        n_rows=len(frame),
        types=[getattr(dtype, "subtype", dtype).name for dtype in dtypes],
        index_name=_index_name(frame.index),
        is_numbered=labels == list(range(len(labels))),
        has_text_names=any(isinstance(label, str) for label in labels),
        arrays=arrays,
        frame_index=frame.index,
    )


def from_numpy(array: np.ndarray, expected: Expected) -> Source:
    if array.ndim not in (1, 2):
        raise ForestQLError(f"An array of rows must have two dimensions, not {array.ndim}.")
    if array.dtype.kind in "iu" and expected.rounds_integer_arrays:
        array = array.astype(np.float32)
    source = from_pandas(pd.DataFrame(array if array.dtype.names else np.atleast_2d(array)).infer_objects())
    return replace(source, description="ndarray", names=source.names if array.dtype.names else None)


def from_sparse(matrix: Any, expected: Expected) -> Source:
    """A sparse matrix as rows. An entry that it leaves out is zero, or missing if the model's library says so."""
    if matrix.ndim != 2:
        raise ForestQLError(f"A sparse matrix of rows must have two dimensions, not {matrix.ndim}.")
    if expected.absent_is_missing is None:
        raise ForestQLError(
            "This Pipeline reads an entry that a sparse matrix leaves out as neither zero nor NaN. Add it again with "
            "missing=0."
        )
    rows, (n_rows, width) = matrix.tocsr(), matrix.shape

    def read(indices: Sequence[int]) -> Iterator[pa.Table]:
        size = max(1, DENSE_VALUES // max(1, len(indices)))
        for start in range(0, max(n_rows, 1), size):
            entries = rows[start : start + size][:, list(indices)].tocoo()
            entries.sum_duplicates()
            dense = np.full(entries.shape[::-1], np.nan if expected.absent_is_missing else 0.0)
            dense[entries.col, entries.row] = entries.data
            yield pa.table(list(dense), [str(index) for index in indices])

    return Source(type(matrix).__name__, None, width, read, n_rows, types=[matrix.dtype.name] * width)


def _column_arrays(frame: pd.DataFrame, dtypes: list[Any]) -> list[Any]:
    """Each column as an array of its own type."""
    if len(frame) > FEW_ROWS:
        return [_array_of(series) for _, series in frame.items()]
    objects = frame.to_numpy(object)  # Python's numbers hold every integer and float exactly.
    return [
        objects[:, index].astype(dtype) if _is_numpy_number(dtype) else _array_of(frame.iloc[:, index])
        for index, dtype in enumerate(dtypes)
    ]


def _is_numpy_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _array_of(series: pd.Series) -> Any:
    """The array that holds a column, without a copy. Times need pandas' own."""
    is_numpy = isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM"
    return series.to_numpy() if is_numpy else series.array


def _index_name(index: pd.Index) -> str:
    if index.name is not None:
        return str(index.name)
    return "(position)" if index.equals(pd.RangeIndex(len(index))) else "(index)"


def _check(column: Any, feature: Column) -> None:
    if not feature.allows_none and column.dtype == object and any(value is None for value in column):
        raise ForestQLError(
            f"Column {feature.name!r} has None, which this model does not read as a missing value, as it does NaN. "
            "Replace None with NaN."
        )
    if feature.value_type != "code" or not isinstance(column.dtype, pd.CategoricalDtype):
        return
    if list(column.categories) != list(range(len(column.categories))):
        raise ForestQLError(
            f"Column {feature.name!r} is categorical, but this model records only codes, not labels. Pass the codes "
            "that it was fitted on, such as .cat.codes."
        )


def _column_name(label: Any) -> str:
    """A column's label as text. The levels of a MultiIndex are joined as XGBoost joins them."""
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
