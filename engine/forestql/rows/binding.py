"""Rows bound to a model, a chunk at a time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.model.columns import Column, raw_columns
from forestql.names import folded, locate, names_of
from forestql.rows.derived import with_derived
from forestql.rows.files.text_values import Notation
from forestql.rows.float32 import scaled_as_floats
from forestql.rows.keys import check_keys, checked_periods
from forestql.rows.original_types import OriginalType
from forestql.rows.source import Source
from forestql.rows.values import Values, is_text, read_values, without_nan


@dataclass
class Chunk:
    """Some consecutive rows, with their keys, features and other columns."""

    keys: pa.Array
    features: list[Values]
    extras: dict[str, pa.Array]  # The other columns that were asked for, by the names that were given.
    original_types: dict[str, OriginalType] = field(default_factory=dict)  # As in BoundRows.
    periods: pa.Array | None = None

    def __len__(self) -> int:
        return len(self.keys)

    def values(self, rows: slice = slice(None)) -> np.ndarray:
        """The values that kernels take, as features by rows."""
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
        period: str | None = None,
    ) -> None:
        """Find the columns. With `keyed` off, rows are only numbered, so that a summary accepts any index."""
        self._all_columns, columns = columns, raw_columns(columns)
        self.source, self._columns, self._key, self._extras = source, columns, key, list(dict.fromkeys(extras))
        self._uses_default_keys = keyed and key is None
        self._names = names = names_for(source, columns, n_inputs)
        self._feature_indices = locate([column.name for column in columns], names)
        for column, index in zip(columns, self._feature_indices, strict=True):
            source.check(index, column)
        extra_indices = locate(self._extras, names)
        key_indices = locate(names_of(key), names, "key column")
        period_indices = locate(names_of(period), names, "period column")
        self._other_indices, self.period = extra_indices + period_indices + key_indices, period
        self.n_read = 0

        self.key_name: str | None = None  # As in fql.runs.
        carried: dict[str, int | None] = dict(zip(self._extras, extra_indices, strict=True))
        if keyed:
            self.key_name = names[key_indices[0]] if key_indices else source.index_name
            carried["row_key"] = key_indices[0] if key_indices else None
        if period_indices:
            carried["period"] = period_indices[0]
        # By their names in results, the key and extras that are read as text but have another type.
        self.original_types = {name: found for name in carried if (found := source.original_type(carried[name]))}

    def chunks(self, size: int | None = None) -> Iterator[Chunk]:
        """Read the rows in chunks of `size`, or all in one. Keys are checked before the last chunk is given."""
        default_keys = self.source.default_keys() if self._uses_default_keys else None
        notation, n_features = self.source.notation, len(self._columns)
        all_keys: list[pa.Array] = []
        all_periods: list[pa.Array] = []
        types: list[pa.DataType] = []
        if notation and size and self._other_indices:
            # All chunks must agree on the types of the key and extras, so these get a pass of their own.
            types = self._types(notation, pa.concat_tables(self.source.read(self._other_indices)).columns)
        for table, is_last in _regrouped(self.source.read(self._feature_indices + self._other_indices), size):
            start, self.n_read = self.n_read, self.n_read + len(table)
            features, others = table.columns[:n_features], table.columns[n_features:]
            if notation:
                features = list(map(notation.feature, self._columns, features))
                others = list(map(notation.cast, others, types or self._types(notation, others)))
                for index, own in zip(self._other_indices, others, strict=True):
                    if is_text(own.type) and index not in self._feature_indices:
                        notation.require_known_encoding(self._names[index], own)
            others = list(map(_plain, others))
            if self._key is not None:
                keys = others.pop()
            elif default_keys is not None:
                keys = _plain(default_keys[start : self.n_read])
            else:
                keys = pa.array(np.arange(start, self.n_read))
            periods = None if self.period is None else checked_periods(others.pop(), self.period)
            if self._key is not None or default_keys is not None:
                all_keys.append(pa.concat_arrays([keys]))  # A copy, or it would keep its whole batch in memory.
                all_periods += [] if periods is None else [pa.concat_arrays([periods])]
                if is_last:
                    check_keys(pa.chunked_array(all_keys), self._key, all_periods)
            extras = dict(zip(self._extras, others, strict=True))
            raw = list(map(read_values, self._columns, features))
            yield Chunk(keys, with_derived(self._all_columns, raw), extras, self.original_types, periods)

    def floats(self) -> tuple[int, ...]:
        """The features that a Pipeline would scale in float32."""
        return scaled_as_floats(self.source, self._all_columns, self._feature_indices)

    def whole(self) -> Chunk:
        (chunk,) = self.chunks()
        return chunk

    def _types(self, notation: Notation, others: list[pa.ChunkedArray]) -> list[pa.DataType]:
        key_index = None if self._key is None else len(others) - 1
        return [notation.type_of(texts, is_key=index == key_index) for index, texts in enumerate(others)]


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
    """Whether the model kept none of these names, so that only their order can match them to its features.

    scikit-learn keeps no names that are not text, such as integers or tuples. Other libraries keep them as text.
    """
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
