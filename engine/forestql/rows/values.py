"""A column of any type as the doubles that kernels take. fql_private.cells is the same in SQL."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.store.opening import open_memory


@dataclass(frozen=True)
class Column:
    """What the model expects of one feature."""

    name: str
    input_position: int
    allows_missing: bool
    allows_unseen: bool
    placeholder: tuple[float | None, float | None]
    labels: pa.Array | None  # None for a number.
    label_numbers: pa.Array | None
    text_labels: bool
    scaler: int | None
    allows_float32: bool


class Values(NamedTuple):
    numbers: np.ndarray  # NaN for a gap. For a category, the label's code, or the count of labels if unseen.
    texts: pa.DictionaryArray | None  # For a category, each row's label.


def read_values(column: Column, array: pa.ChunkedArray) -> Values:
    values = _read_numbers(column, array) if column.labels is None else _read_labels(column, column.labels, array)
    if not column.allows_missing and np.isnan(values.numbers).any():
        raise ForestQLError(f"Column {column.name!r} has a gap, which this model does not accept. Fill it in.")
    return values


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def without_nan(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """With NULL for NaN, which SQL would take for a number."""
    return pc.if_else(pc.is_nan(array), None, array) if pa.types.is_floating(array.type) else array


def spellings(array: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Each value's text, number, and number where yes and no count too, exactly as SQL would cast it."""
    with _scratch().cursor() as cursor:
        return (
            cursor.from_arrow(pa.table({"cell": array}))
            .select(
                "cell::varchar as text, try_cast(cell as double) as number, "
                "coalesce(try_cast(cell as double), try_cast(cell::varchar as boolean)::double) as label_number"
            )
            .to_arrow_table()
        )


def label_numbers(texts: pa.Array, owner: np.ndarray) -> np.ndarray:
    """What each label reads as; NaN if nothing, or nothing exact, or the same as another of its owner's."""
    numbers = spellings(texts)["label_number"].to_numpy() if len(texts) else np.empty(0)
    _, group, counts = np.unique(np.column_stack([owner, numbers]), axis=0, return_inverse=True, return_counts=True)
    return np.where((counts[group.ravel()] == 1) & (np.abs(numbers) < 2**53), numbers, np.nan)


def as_numbers(name: str, array: pa.ChunkedArray) -> np.ndarray:
    """Doubles, with NaN for a gap."""
    kind = array.type
    if kind == pa.float64():
        return array.to_numpy()
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return array.cast(pa.float64(), safe=False).to_numpy()
    cast = spellings(array)
    _require_read(name, cast["text"], cast["number"])
    return cast["number"].to_numpy()


def _require_read(name: str, texts: pa.ChunkedArray, numbers: pa.ChunkedArray) -> None:
    if len(unread := texts.filter(pc.and_(texts.is_valid(), numbers.is_null()))):
        raise ForestQLError(f"Column {name!r} must hold numbers, but has {unread[0].as_py()!r}.")


@cache
def _scratch() -> duckdb.DuckDBPyConnection:
    return open_memory()


def _read_numbers(column: Column, array: pa.ChunkedArray) -> Values:
    return Values(as_numbers(column.name, array), None)


def _read_labels(column: Column, labels: pa.Array, array: pa.ChunkedArray) -> Values:
    """Each distinct value is matched once: by its text, or else, unless both sides are text, by its number."""
    # A column of nothing but gaps has no type of its own.
    encoded = pc.dictionary_encode(array.cast(pa.string()) if array.type == pa.null() else array).combine_chunks()
    distinct = encoded.dictionary
    if is_text(distinct.type) and column.text_labels:
        texts = distinct.cast(pa.string())
        codes = pc.index_in(texts, labels)
    else:
        cast = spellings(distinct)
        gap = pc.fill_null(pc.is_nan(cast["number"]), False)
        texts = pc.if_else(gap, None, cast["text"]).combine_chunks().cast(pa.string())
        by_number = pc.index_in(pc.add(cast["label_number"], 0.0), column.label_numbers, skip_nulls=True)
        codes = pc.coalesce(pc.index_in(texts, labels), by_number.combine_chunks())
        if not column.text_labels:  # Else words would pass quietly as unseen codes.
            _require_read(
                column.name,
                cast["text"].filter(codes.is_null()),
                cast["label_number"].filter(codes.is_null()),
            )
    # One more entry, for NULL.
    known = np.append(np.where(texts.is_valid(), pc.fill_null(codes, len(labels)), np.nan), np.nan)
    entry = pc.fill_null(encoded.indices.cast(pa.int32()), len(distinct)).to_numpy()
    numbers = known[entry]
    if not column.allows_unseen and len(unseen := np.flatnonzero(numbers == len(labels))):
        raise ForestQLError(
            f"Column {column.name!r} has {texts[entry[unseen[0]]].as_py()!r}, a label that this model has not "
            "seen and does not accept."
        )
    shown = pc.fill_null(pc.coalesce(labels.take(codes), texts), "")
    return Values(numbers, pa.DictionaryArray.from_arrays(entry, shown, mask=np.isnan(numbers), safe=False))
