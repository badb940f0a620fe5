"""Dates as people write them in files, such as 01/31/2022 or 31 Jan 2022, rewritten in ISO 8601."""

from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError

NUMERIC = r"[0-3]?\d[-/.][0-3]?\d[-/.]\d{4}|[0-3]?\d/[0-3]?\d/\d\d|\d{4}[-/.][01]?\d[-/.][0-3]?\d"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
WORDED = rf"[0-3]?\d[- ]{MONTH}[- ]\d\d(?:\d\d)?|{MONTH} [0-3]?\d,? \d{{4}}"
DATE_AND_TIME = rf"^(?P<date>{NUMERIC}|{WORDED})(?:[ T](?P<time>\d\d?:\d\d.*))?$"
ISO = r"^\d{4}-\d\d-\d\d([ T]\d\d:\d\d[^M]*)?$"
DAY_NUMBER = r"^(\d{5}(\.\d+)?|(19|20)\d{6})$"  # Excel's 44592, or 20220131.

# With a space for every separator. A year of two digits would leave its century, and often the order, in doubt.
CLEAR_FORMATS = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"]
DAY_FIRST, MONTH_FIRST = "%d %m %Y", "%m %d %Y"
TIME_FORMATS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]


def look_like_dates(texts: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.match_substring_regex(texts, DATE_AND_TIME)


def refuse_day_numbers(name: str, texts: pa.ChunkedArray) -> None:
    """Refuse dates written as numbers, which a feature that counts time since 1970 would put in that year."""
    if pc.all(pc.match_substring_regex(texts, DAY_NUMBER)).as_py():
        raise ForestQLError(
            f"Column {name!r} must hold dates, but has numbers such as {texts.drop_null()[0].as_py()!r}. "
            "Write dates like 2024-01-31."
        )


class DateReader:
    """Rewrites the dates of one file. It remembers, for each column, whether the day or the month comes first."""

    def __init__(self, whole_column: Callable[[str], pa.ChunkedArray] | None = None) -> None:
        """`whole_column` reads a column by its name. It is called only when a batch of rows leaves a doubt."""
        self._whole_column = whole_column
        self._orders: dict[str, str] = {}

    def iso(self, name: str, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Rewrite dates in ISO 8601. Text that is not shaped like a date stays as it is."""
        parts = _parts(texts)
        if parts.empty:
            return texts
        dates = _parse(parts["date"], [*CLEAR_FORMATS, self._order(name, parts)]).dt.strftime("%Y-%m-%d")
        if dates.isna().any():
            raise ForestQLError(
                f"Column {name!r} has {dates.isna().idxmax()!r}, which is no date in the column's order of day and "
                "month, or lacks its century. Write dates like 2024-01-31."
            )
        times = _parse(parts["time"], TIME_FORMATS).dt.strftime("%H:%M:%S").fillna(parts["time"])
        rewritten = pa.array((dates + " " + times).str.strip(), pa.string())
        return pc.coalesce(rewritten.take(pc.index_in(texts, pa.array(parts.index, pa.string()))), texts)

    def _order(self, name: str, parts: pd.DataFrame) -> str:
        if name in self._orders:
            return self._orders[name]
        day_first, month_first = (_parse(parts["date"], [order]) for order in (DAY_FIRST, MONTH_FIRST))
        if day_first.equals(month_first):
            return DAY_FIRST  # It makes no difference to these rows.
        order = _shown_order(parts)
        if order is None and self._whole_column:
            order = _shown_order(_parts(pc.utf8_trim_whitespace(self._whole_column(name))))
        if order is None:
            example = (day_first.notna() & (day_first != month_first)).idxmax()
            raise ForestQLError(
                f"Column {name!r} has {example!r}, and no date in it shows whether the day or the month comes first. "
                "Write dates like 2024-01-31."
            )
        self._orders[name] = order
        return order


def _parts(texts: pa.ChunkedArray) -> pd.DataFrame:
    """The date and the time of each distinct text that needs rewriting, indexed by that text."""
    distinct = pc.unique(texts.filter(pc.invert(pc.match_substring_regex(texts, ISO))))
    distinct = distinct.filter(look_like_dates(distinct))
    date, time = pc.extract_regex(distinct, DATE_AND_TIME).flatten()
    columns = {"date": pc.replace_substring_regex(date, "[-/., ]+", " ").to_pylist(), "time": time.to_pylist()}
    return pd.DataFrame(columns, index=distinct.to_pylist(), dtype=object)


def _shown_order(parts: pd.DataFrame) -> str | None:
    """The order that reads more of the dates: 31/01/2022 can be read only one way."""
    day_first, month_first = (_parse(parts["date"], [order]).count() for order in (DAY_FIRST, MONTH_FIRST))
    if day_first == month_first:
        return None
    return DAY_FIRST if day_first > month_first else MONTH_FIRST


def _parse(texts: pd.Series, formats: list[str]) -> pd.Series:
    """Parse each text by the first format that fits it; NaT if none does."""
    parsed = pd.Series(pd.NaT, index=texts.index, dtype="datetime64[s]")
    for each in formats:
        parsed = parsed.fillna(pd.to_datetime(texts, format=each, errors="coerce"))
    return parsed
