"""The groups that `by=` makes of rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.rows.binding import Chunk
from forestql.rows.original_types import OriginalType

GROUP_COLUMN = "segment"  # Holds each group's number, here and in fql_private.totals.


class Groups:
    """Numbers each distinct combination of a chunk's extra columns, the same way from chunk to chunk."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[object, ...], int] = {}
        self._types: dict[str, pa.DataType] = {}
        self._original_types: dict[str, OriginalType] = {}

    def number(self, chunk: Chunk) -> np.ndarray:
        """Each row's group."""
        self._types = {name: column.type for name, column in chunk.extras.items()}
        self._original_types = chunk.original_types
        local: np.ndarray = np.zeros(len(chunk), np.int32)
        if not chunk.extras:
            return local
        for name, column in chunk.extras.items():
            if pa.types.is_nested(column.type):
                raise ForestQLError(f"Rows cannot be grouped by {name!r}, which holds {column.type}.")
            encoded = column.dictionary_encode(null_encoding="encode")
            pairs = local.astype(np.int64) * len(encoded.dictionary) + encoded.indices.to_numpy()
            _, first_rows, local = np.unique(pairs, return_index=True, return_inverse=True)
        combinations = zip(*(column.take(first_rows).to_pylist() for column in chunk.extras.values()), strict=True)
        # NaN is a missing value, and would not equal itself as a key.
        groups = (tuple(value if value == value else None for value in combination) for combination in combinations)
        return np.array([self._numbers.setdefault(group, len(self._numbers)) for group in groups], np.int32)[local]

    def named(self, table: pa.Table) -> pa.Table:
        """The table with the user's columns instead of its GROUP_COLUMN, and sorted by them."""
        numbers, table = table[GROUP_COLUMN], table.drop_columns(GROUP_COLUMN)
        order = {}
        for index, (name, kind) in enumerate(self._types.items()):
            values = pa.array([group[index] for group in self._numbers], kind)
            table = table.add_column(index, name, values.take(numbers))
            if name in self._original_types:  # As text, the band (10, 20] would come before (5, 10].
                ranks = pd.Series(self._original_types[name].values(values.to_pandas())).factorize(sort=True)[0]
                values = pa.array(ranks, mask=ranks < 0)
            order[str(index)] = values.take(numbers)
        if not order:
            return table
        return table.take(pc.sort_indices(pa.table(order), [(index, "ascending") for index in order]))
