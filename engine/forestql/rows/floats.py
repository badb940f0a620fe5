"""Which columns a Pipeline would scale in float32. fql_private.are_floats is the same in SQL."""

from collections.abc import Sequence

import pyarrow as pa

from forestql.errors import ForestQLError
from forestql.rows.source import Source
from forestql.rows.values import Column

# A scaler takes its columns as one array, which is float32 if one of them is and the rest fit in it.
NARROW = {pa.float32(), pa.int8(), pa.int16(), pa.uint8(), pa.uint16(), pa.bool_()}


def scaled_as_floats(source: Source, columns: Sequence[Column], places: Sequence[int]) -> tuple[int, ...]:
    """The positions of those features. `places` says where the source has each."""
    scaled = [position for position, column in enumerate(columns) if column.scaler]
    if not scaled or source.notation:
        return ()
    types = next(iter(source.read([places[position] for position in scaled]))).schema.types
    if pa.float32() not in types:
        return ()
    taken: dict[int | None, set[pa.DataType]] = {}
    for position, kind in zip(scaled, types, strict=True):
        taken.setdefault(columns[position].scaler, set()).add(pa.float64() if source.widens(places[position]) else kind)
    scalers = {scaler for scaler, kinds in taken.items() if pa.float32() in kinds and kinds <= NARROW}
    floats = tuple(position for position in scaled if columns[position].scaler in scalers)
    if floats and not columns[floats[0]].allows_float32:
        raise ForestQLError(
            f"Column {columns[floats[0]].name!r} is float32, whose rounding in this Pipeline forestql cannot follow. "
            "Cast it to double."
        )
    return floats
