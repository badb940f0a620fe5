"""Rows bound to a model, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.model.columns import Column
from forestql.names import folded, locate
from forestql.rows.files.text_values import Notation
from forestql.rows.float32 import scaled_as_floats
from forestql.rows.original_types import OriginalType
from forestql.rows.source import Source
from forestql.rows.values import Values, read_values, without_nan


@dataclass
class Chunk:
    keys: pa.Array
    features: list[Values]
    extras: dict[str, pa.Array]  # The other columns that were asked for, by the names that were given.
    original_types: dict[str, OriginalType] = field(default_factory=dict)  # As in BoundRows.

    def __len__(self) -> int:
        return len(self.keys)

    def values(self, rows: slice = slice(None)) -> np.ndarray:
        """Features by rows."""
        return np.stack([feature.numbers[rows] for feature in self.features])


class BoundRows:
    """A source whose columns have been found. Its chunks can be read once."""

    def __init__(
        self,
        source: Source,
        columns: list[Column],
        n_inputs: int,
        *,
        key: str | None = None,
        extras: Sequence[str] = (),
        keyed: bool = True,
    ) -> None:
        """With `keyed` off, rows are only numbered, so that a summary accepts any index."""
        self.source, self._columns, self._key, self._extras = source, columns, key, list(dict.fromkeys(extras))
        self._index = source.index if keyed and key is None else None
        names = names_for(source, columns, n_inputs)
        self._places = locate([column.name for column in columns], names)
        for column, place in zip(columns, self._places, strict=True):
            source.check(place, column)
        self._places += locate(self._extras, names) + locate([] if key is None else [key], names, "key column")
        self.n_read = 0
        # As in fql.runs.
        self.key_name = (source.index_name if key is None else names[self._places[-1]]) if keyed else None
        # By their names in results, the key and extras that are read as text but have another type.
        places: dict[str, int | None] = dict(zip(self._extras, self._places[len(columns) :], strict=False))
        if keyed:
            places["row_key"] = None if key is None else self._places[-1]
        self.original_types = {name: found for name in places if (found := source.original_type(places[name]))}

    def chunks(self, size: int | None = None) -> Iterator[Chunk]:
        """At least one chunk; all rows in one if there is no size. Keys are checked before the last is given."""
        index, notation = None if self._index is None else self._index(), self.source.notation
        n_features, keys = len(self._columns), []
        types: list[pa.DataType] = []
        if notation and size and self._places[n_features:]:
            # All chunks must agree on the types of the key and extras, so these get a pass of their own.
            types = self._types(notation, pa.concat_tables(self.source.read(self._places[n_features:])).columns)
        for table, is_last in _regrouped(self.source.read(self._places), size):
            start, self.n_read = self.n_read, self.n_read + len(table)
            arrays, rest = table.columns[:n_features], table.columns[n_features:]
            if notation:
                arrays = list(map(notation.feature, self._columns, arrays))
                rest = list(map(notation.cast, rest, types or self._types(notation, rest)))
            rest = list(map(_plain, rest))
            if self._key is not None:
                own = rest.pop()
            else:
                own = pa.array(np.arange(start, self.n_read)) if index is None else _plain(index[start : self.n_read])
            if self._key is not None or index is not None:
                keys.append(pa.concat_arrays([own]))  # A copy, or it would keep its whole batch in memory.
                if is_last:
                    _check_keys(pa.chunked_array(keys), self._key)
            extras = dict(zip(self._extras, rest, strict=True))
            yield Chunk(own, list(map(read_values, self._columns, arrays)), extras, self.original_types)

    def floats(self) -> tuple[int, ...]:
        """The features that a Pipeline would scale in float32."""
        return scaled_as_floats(self.source, self._columns, self._places)

    def whole(self) -> Chunk:
        (chunk,) = self.chunks()
        return chunk

    def _types(self, notation: Notation, rest: list[pa.ChunkedArray]) -> list[pa.DataType]:
        return [notation.type_of(texts, is_key=place == len(self._extras)) for place, texts in enumerate(rest)]


class Input(Protocol):
    """A feature, before or after its model is stored."""

    @property
    def name(self) -> str: ...

    @property
    def input_position(self) -> int: ...


def names_for(source: Source, columns: Sequence[Input], n_inputs: int) -> list[str]:
    """The source's own column names, or the model's by position where names cannot be what binds them."""
    if source.names and not _binds_by_position(source, source.names, columns):
        return source.names
    if (width := source.width) == len(columns):
        return [column.name for column in columns]
    if width != n_inputs:
        raise ForestQLError(f"The rows have {width} columns with no names, but the model takes {n_inputs}.")
    names = {column.input_position: column.name for column in columns}
    return [names.get(position, "") for position in range(width)]


def _binds_by_position(source: Source, names: list[str], columns: Sequence[Input]) -> bool:
    """scikit-learn keeps no names that are not text, such as integers or tuples. Other libraries keep them as text."""
    if source.has_text_names or set(map(folded, names)) & {folded(column.name) for column in columns}:
        return False
    return source.is_numbered or all(column.name == f"x{column.input_position}" for column in columns)


def _regrouped(tables: Iterable[pa.Table], size: int | None) -> Iterator[tuple[pa.Table, bool]]:
    """Tables of `size` rows, and whether each is the last."""
    waiting: list[pa.Table] = []
    count = 0
    for table in tables:
        waiting = [*waiting, table] if count else [table]
        count += len(table)
        while size and count > size:
            joined = pa.concat_tables(waiting)
            waiting, count = [joined.slice(size)], count - size
            yield joined.slice(0, size), False
    yield pa.concat_tables(waiting), True


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, in a type that every Arrow function and BI tool takes."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(pa.dictionary(pa.int32(), _plain_type(column.type.value_type)))
        column = column.cast(column.type.value_type)
    column = without_nan(column.cast(_plain_type(column.type)))
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_string_view(kind) or pa.types.is_null(kind):
        return pa.string()
    return pa.int64() if pa.types.is_unsigned_integer(kind) and kind.bit_width < 64 else kind


def _check_keys(keys: pa.ChunkedArray, name: str | None) -> None:
    where = "The DataFrame's index" if name is None else f"The key column {name!r}"
    remedy = "Each row needs its own key." + " Name a column with key=, or call reset_index()." * (name is None)
    if pa.types.is_nested(keys.type):
        raise ForestQLError(f"{where} holds {keys.type}, which cannot be a key.")
    if pc.any(pc.is_null(keys, nan_is_null=True)).as_py():
        raise ForestQLError(f"{where} has a NULL. {remedy}")
    is_rising = pa.types.is_integer(keys.type) and pc.all(pc.less(keys[:-1], keys[1:])).as_py()
    if not is_rising and len(pc.unique(keys)) < len(keys):
        values, counts = pc.value_counts(keys).flatten()
        raise ForestQLError(f"{where} has '{values.filter(pc.greater(counts, 1))[0]}' more than once. {remedy}")
