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
NARROW = FLOAT | HALF | BYTES | SHORTS


def scaled_as_floats(source: Source, columns: Sequence[Column], indices: Sequence[int]) -> tuple[int, ...]:
    """The positions of the features that are scaled in float32. `indices` are their columns in the source."""
    scaled = [position for position, column in enumerate(columns) if column.scaler]
    if not scaled or source.notation or (source.is_arrow_frame and columns[0].arrow_precision == "double"):
        return ()
    types, taken = source.types, defaultdict(set)
    for position in scaled:
        taken[columns[position].scaler].add(types[indices[position]])
    for position in scaled:
        if types[indices[position]] in HALF and taken[columns[position].scaler] <= HALF | BYTES:
            raise ForestQLError(
                f"Column {columns[position].name!r} is float16, whose rounding in this Pipeline's scaler forestql "
                "cannot follow. Cast it to float32 or double, for the Pipeline too."
            )
    scalers = {scaler for scaler, kinds in taken.items() if kinds & (FLOAT | HALF) and kinds <= NARROW}
    floats = tuple(position for position in scaled if columns[position].scaler in scalers)
    is_followed = not source.is_arrow_frame or columns[0].arrow_precision is not None
    if floats and not (is_followed and columns[floats[0]].allows_float32):
        raise ForestQLError(
            f"Column {columns[floats[0]].name!r} is float32, whose rounding in this Pipeline forestql cannot follow. "
            "Cast it to double."
        )
    return floats
