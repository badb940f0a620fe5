"""What identifies a row: its key, and its period if it has one."""

import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError


def check_keys(keys: pa.ChunkedArray, name: str | None, periods: list[pa.Array]) -> None:
    """`periods` has those of each chunk of keys, or is empty."""
    where = "The DataFrame's index" if name is None else f"The key column {name!r}"
    remedy = "Each row needs its own key."
    if name is None:
        remedy += " Name a column with key=, or call reset_index()."
    if pa.types.is_nested(keys.type):
        raise ForestQLError(f"{where} holds {keys.type}, which cannot be a key.")
    if pc.any(pc.is_null(keys, nan_is_null=True)).as_py():
        raise ForestQLError(f"{where} has a NULL. {remedy}")
    is_rising = pa.types.is_integer(keys.type) and pc.all(pc.less(keys[:-1], keys[1:])).as_py()
    if is_rising or len(pc.unique(keys)) == len(keys):
        return
    rows = pa.table({"key": keys, "period": pa.chunked_array(periods)} if periods else {"key": keys})
    counts = rows.group_by(rows.column_names, use_threads=False).aggregate([([], "count_all")])
    if not len(repeated := counts.filter(pc.greater(counts["count_all"], 1))):
        return
    problem = f"{where} has '{repeated['key'][0]}' more than once"
    if periods:
        raise ForestQLError(f"{problem} in the period '{repeated['period'][0]}'. {remedy}")
    raise ForestQLError(f"{problem}. {remedy} For rows of several periods, name that column with period= (--period).")


def checked_periods(periods: pa.Array, name: str) -> pa.Array:
    if pa.types.is_nested(periods.type):
        raise ForestQLError(f"The period column {name!r} holds {periods.type}, which cannot be a period.")
    if periods.null_count:
        raise ForestQLError(f"The period column {name!r} has a NULL. Each row needs a period.")
    return periods
