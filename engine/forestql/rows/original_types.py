"""Types that Arrow or BI tools lack travel as text, and come back in the results' keys and kept columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import pandas as pd

# DuckDB's types that do not survive a trip through Arrow, and how pandas holds each value.
SPELT_SQL_TYPES: dict[str, Callable[[str], Any]] = {
    "uuid": UUID,
    "hugeint": int,
    "uhugeint": int,
    "bignum": int,
    "enum": str,
    "json": str,
    "bit": str,
    "time with time zone": str,
}


@dataclass(frozen=True)
class OriginalType:
    sql_type: str  # For a stored result.
    restore: Callable[[pd.Index], Any]  # From distinct texts to an array of the user's own values.

    def values(self, texts: Any) -> Any:
        """The user's own values for a column of text."""
        codes, distinct = pd.factorize(pd.Series(texts))
        return pd.Series(self.restore(distinct)).array.take(codes, allow_fill=True)


def of_sql_type(name: str, definition: str) -> OriginalType | None:
    if (parse := SPELT_SQL_TYPES.get(name)) is None:
        return None
    return OriginalType(definition, lambda texts: texts.map(parse))


def spelt(column: Any) -> tuple[pd.Categorical, OriginalType] | None:
    """A pandas column of periods, bands or UUIDs as text, and the way back. None for any other column."""
    held = column.dtype.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    if not isinstance(held.dtype, pd.PeriodDtype | pd.IntervalDtype):
        example = next((each for each in held if pd.isna(each) is not True), None) if held.dtype == object else None
        if not isinstance(example, pd.Period | pd.Interval | UUID):
            return None
    codes, distinct = pd.factorize(column)
    # A categorical column with a missing value would spell the band (0, 30] as (0.0, 30.0].
    own = list(distinct)
    texts = pd.Index([str(value) for value in own], dtype=object)
    sql_type = "uuid" if own and all(isinstance(value, UUID) for value in own) else "varchar"
    original = OriginalType(sql_type, lambda found: distinct.take(texts.get_indexer(found)))
    return pd.Categorical.from_codes(codes, texts), original
