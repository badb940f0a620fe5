"""Which columns a Pipeline would scale in float32. fql_private.are_floats is the same in SQL."""

from collections import defaultdict
from collections.abc import Sequence

from forestql.errors import ForestQLError
from forestql.model.columns import Column
from forestql.rows.source import Source

# A scaler takes its columns as one array, which is float32 if one of them is and the rest fit in it.
# pandas' nullable types, such as Float32, are not among these: scikit-learn reads them as doubles.
FLOAT = {"float32", "float"}
HALF = {"float16", "halffloat"}
BYTES = {"int8", "uint8", "bool", "tinyint", "utinyint", "boolean"}
SHORTS = {"int16", "uint16", "smallint", "usmallint"}
SHORT_INTEGERS = {"int8", "uint8", "int16", "uint16"}  # In a frame. A table's have no library to disagree with.
NARROW = FLOAT | HALF | BYTES | SHORTS


def scaled_as_floats(source: Source, columns: Sequence[Column], indices: Sequence[int]) -> tuple[int, ...]:
    """The positions of the features that are scaled in float32. `indices` are the raw ones' columns in the source."""
    if source.notation or not any(column.scaler or column.is_input for column in columns):
        return ()
    types = [source.types[index] for index in indices] + ["double"] * (len(columns) - len(indices))
    for column, kind in zip(columns, types, strict=True):
        if column.is_input and kind in FLOAT | HALF:
            raise _unfollowed(column, "float32" if kind in FLOAT else "float16")
        if (kind in SHORT_INTEGERS and not column.allows_short_integers) or (
            kind == "bool" and not column.allows_booleans
        ):
            raise _unfollowed(column, kind)
    if source.is_arrow_frame and columns[0].arrow_precision == "double":
        return ()
    scaled, taken = [position for position, column in enumerate(columns) if column.scaler], defaultdict(set)
    for position in scaled:
        taken[columns[position].scaler].add(types[position])
    for position in scaled:
        if types[position] in HALF and taken[columns[position].scaler] <= HALF | BYTES:
            raise ForestQLError(
                f"Column {columns[position].name!r} is float16, whose rounding in this Pipeline's scaler forestql "
                "cannot follow. Cast it to float32 or double, for the Pipeline too."
            )
    scalers = {scaler for scaler, kinds in taken.items() if kinds & (FLOAT | HALF) and kinds <= NARROW}
    floats = tuple(position for position in scaled if columns[position].scaler in scalers)
    is_followed = not source.is_arrow_frame or columns[0].arrow_precision is not None
    if floats and not (is_followed and columns[floats[0]].allows_float32):
        raise _unfollowed(columns[floats[0]], "float32")
    return floats


def _unfollowed(column: Column, kind: str) -> ForestQLError:
    return ForestQLError(
        f"Column {column.name!r} is {kind}, whose rounding in this Pipeline forestql cannot follow. Cast it to double."
    )
