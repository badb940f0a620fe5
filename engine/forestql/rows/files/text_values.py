"""Text from a file with no types, read as what the model says that each column is."""

from contextlib import suppress
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError
from forestql.model.columns import KEYED_TYPES, Column
from forestql.rows.files.date_formats import DateReader, look_like_dates, refuse_day_numbers
from forestql.rows.files.near_labels import nearest, refuse_near_misses, tidied

# These spell a missing value, unless the model knows them as labels.
MISSING_WORDS = pa.array(
    ["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None", "?", "\\N"]
)
OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u202f'"  # Between thousands, these are never a decimal mark.
WHOLE = r"^(0|-?[1-9]\d{0,17})$"


def _number(decimal: str, between_thousands: str) -> str:
    return rf"^[+-]?([1-9]\d{{0,2}}([{between_thousands}]\d{{3}})+|\d*)([{decimal}]\d*)?([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers, dates and labels."""

    decimal: str | None  # None if nothing shows it. A point is then read as usual, and a comma is refused.
    labels: str | None = None  # As in File.
    assumes_1252: bool = False  # Any bytes read as Windows-1252, so only known labels show that it was right.
    points_are_plain: bool = True  # False if a point may well stand between thousands, as in a file with semicolons.
    is_padded: bool = False  # Whether spaces around fields are the file's layout, and have been removed.
    dates: DateReader = field(default_factory=DateReader)

    def numbers(self, name: str, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        numbers, unread = self.attempt(texts)
        if len(unread):
            is_marked = pc.match_substring_regex(unread[:1], r"^[+-]?[\d.,]*\d$")[0].as_py()
            remedy = " Say which mark is the decimal one with --decimal." if is_marked else ""
            raise ForestQLError(f"Column {name!r} must hold numbers, but has {unread[0].as_py()!r}.{remedy}")
        self._require_clear_mark(name, texts)
        return numbers

    def attempt(self, texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Doubles, with true and yes as 1, and the texts that are neither a number nor a missing value."""
        if self.decimal != ",":
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64()), texts[:0]
        distinct = pc.unique(texts)
        trimmed = without_missing_words(pc.utf8_trim_whitespace(distinct))
        plain = pc.replace_substring(trimmed, "\u2212", "-")
        decimal, between = self.decimal or ".", self._between_thousands
        fits = pc.match_substring_regex(plain, _number(decimal, between))
        rewritten = pc.replace_substring(pc.replace_substring_regex(plain, f"[{between}]", ""), decimal, ".")
        is_word = pc.match_substring_regex(plain, r"(?i)^([+-]?inf(inity)?|true|false|yes|no)$")
        numbers = spellings(pc.if_else(fits, rewritten, pc.if_else(is_word, plain, None)))["label_number"]
        unread = pa.chunked_array([trimmed]).filter(pc.and_(trimmed.is_valid(), numbers.is_null()))
        return numbers.take(pc.index_in(texts, distinct)), unread

    def times(self, name: str, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Text for the reader of values to parse: dates in ISO 8601, and NULL for a missing value."""
        return self.dates.iso(name, without_missing_words(pc.utf8_trim_whitespace(texts)))

    def feature(self, column: Column, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Numbers, or text for the reader of values, with labels spelt as in training."""
        if column.value_type in KEYED_TYPES or (column.time_unit and _has_dates(texts)):
            times = self.times(column.name, texts)
            if column.time_unit:
                refuse_day_numbers(column.name, times)
            return times
        if column.labels is None:
            return self.numbers(column.name, texts)
        distinct = pc.unique(texts)
        codes = pc.index_in(distinct, column.labels)
        if codes.null_count == distinct.null_count:
            return texts
        if self.is_padded:  # The model may have been fitted on such a file, padding and all.
            codes = pc.coalesce(codes, pc.index_in(distinct, pc.utf8_trim(column.labels, " ")))
        others = pc.if_else(pc.is_in(tidied(distinct), MISSING_WORDS), None, distinct)
        known = pc.coalesce(column.labels.take(codes), self._respelt(column, column.labels, others, codes.is_null()))
        self.require_known_encoding(column.name, distinct.filter(known.is_null()))
        return pc.coalesce(known, others).take(pc.index_in(texts, distinct))

    def _respelt(self, column: Column, labels: pa.Array, texts: pa.Array, is_unknown: pa.Array) -> pa.Array:
        """The label that each unknown text stands for, or NULL."""
        texts, is_plain = pc.if_else(is_unknown, texts, None), self._are_numbers_or_booleans(texts)
        numbers = self.attempt(pa.chunked_array([texts]))[0].combine_chunks()
        by_number = labels.take(pc.index_in(numbers, column.label_numbers, skip_nulls=True))
        if not column.text_labels:
            return by_number
        if self.labels == "exact":
            return pa.nulls(len(texts), pa.string())
        near = pc.coalesce(labels.take(nearest(texts, labels)), by_number)
        # Other readers type such a column, which loses its spelling. So 7 is the label 007, as in a DataFrame.
        if self.labels is None:
            refuse_near_misses(column.name, texts, pc.if_else(pc.and_(is_plain, by_number.is_valid()), None, near))
        return pc.coalesce(by_number, near) if is_plain else near

    def _are_numbers_or_booleans(self, texts: pa.Array) -> bool:
        is_number = pc.match_substring_regex(texts, _number(self.decimal or ".", self._between_thousands))
        is_boolean = pc.match_substring_regex(texts, "^(?i:true|false)$")
        return bool(pc.all(is_number).as_py() or pc.all(is_boolean).as_py())

    def training_labels(self, name: str, texts: pa.ChunkedArray, is_used: pa.Array, max_labels: int) -> pa.ChunkedArray:
        """The labels of the rows that are used. The others are checked too, so that the model can score the file.

        Among more than `max_labels`, near misses are taken for chance.
        """
        self.require_known_encoding(name, pc.unique(texts))
        used = texts.filter(is_used)
        labels, counts = pc.value_counts(used).flatten()
        labels = labels.take(pc.array_sort_indices(counts, order="descending"))
        if self.labels == "loose":
            return labels.take(nearest(labels, labels)).take(pc.index_in(used, labels))
        if self.labels is None:
            doubted = pc.unique(texts)
            if len(labels) > max_labels:
                doubted = doubted.filter(pc.invert(pc.is_in(doubted, labels)))
            refuse_near_misses(name, doubted, labels.take(nearest(doubted, labels)))
        return used

    def typed(self, texts: pa.ChunkedArray, column: Column | None) -> pa.ChunkedArray:
        """Give a whole column its type. Integers stay integers, as in a typed file."""
        if column is not None and (column.labels is not None or column.time_unit):
            return self.feature(column, texts)
        kind = self.type_of(texts, is_key=False)
        is_whole = kind == pa.int64() and not pc.any(pc.match_substring(texts, ".")).as_py()
        return self.cast(texts, kind) if column is None or is_whole else self.feature(column, texts)

    def type_of(self, texts: pa.ChunkedArray, *, is_key: bool) -> pa.DataType:
        """The type of a column that is no feature: numbers, if that merges no two values and drops no zeros."""
        distinct = pa.chunked_array([pc.unique(pc.utf8_trim_whitespace(texts))])
        distinct = (distinct if is_key else without_missing_words(distinct)).drop_null()
        whole = self._as_whole(distinct)
        if pc.all(pc.match_substring_regex(whole, WHOLE)).as_py() and len(pc.unique(whole)) == len(distinct):
            return pa.int64()
        if is_key or not len(distinct) or pc.any(pc.match_substring_regex(distinct, r"^0\d|^\pL|^\d{16}")).as_py():
            return pa.string()
        numbers, unread = self.attempt(distinct)
        if len(unread) or len(pc.unique(numbers)) < len(distinct):
            return pa.string()
        self._require_clear_mark(None, distinct)
        return pa.float64()

    def cast(self, texts: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if kind == pa.int64():
            return self._as_whole(without_missing_words(pc.utf8_trim_whitespace(texts))).cast(kind)
        return self.attempt(texts)[0] if kind == pa.float64() else texts

    def _require_clear_mark(self, name: str | None, texts: pa.ChunkedArray) -> None:
        """Refuse numbers that could be read in two ways, if the first rows showed no decimal mark."""
        if self.decimal is None and not self.points_are_plain:
            decimal_mark({name: texts}, points_are_plain=False)

    def require_known_encoding(self, name: str, texts: pa.Array | pa.ChunkedArray) -> None:
        """Refuse text that another single-byte encoding would spell otherwise, and that no known label vouches for."""
        if self.assumes_1252 and len(odd := texts.filter(pc.invert(pc.string_is_ascii(texts)))):
            raise ForestQLError(
                f"Column {name!r} has {odd[0].as_py()!r}, read as Windows-1252, and no known label shows that this is "
                "right. Name the file's encoding with --encoding (in Python, forestql.File): cp1252 if it is right, "
                "or another, such as cp1250."
            )

    def _as_whole(self, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Remove marks between thousands, and the .0 that pandas writes when a column of integers has NaN."""
        between = f"[{self._between_thousands}]"
        if pc.any(grouped := pc.match_substring_regex(texts, rf"^-?[1-9]\d{{0,2}}({between}\d{{3}})+$")).as_py():
            texts = pc.if_else(grouped, pc.replace_substring_regex(texts, between, ""), texts)
        return pc.replace_substring_regex(texts, r"\.0$", "")

    @property
    def _between_thousands(self) -> str:
        return SPACES + OTHER_MARK.get(self.decimal or "", "")


def _has_dates(texts: pa.ChunkedArray) -> bool:
    """A feature whose cuts are large enough to be times has a time_unit, but may as well be an amount of money."""
    return bool(pc.any(look_like_dates(pc.utf8_trim_whitespace(texts))).as_py())


def decimal_mark(columns: dict[str | None, pa.Array], *, points_are_plain: bool) -> str | None:
    """The decimal mark, from values that can be read only one way: 1,5 can, and 1,500 cannot."""
    shown: dict[str, str] = {}
    doubts = []
    for name, texts in columns.items():
        where = "" if name is None else f" in {name!r}"
        texts = pc.unique(without_missing_words(pc.utf8_trim_whitespace(texts))).drop_null()
        point, comma = (pc.match_substring_regex(texts, _number(mark, SPACES + OTHER_MARK[mark])) for mark in ".,")
        if not pc.all(pc.or_(point, comma)).as_py():
            continue
        for mark, only in ((".", pc.and_not(point, comma)), (",", pc.and_not(comma, point))):
            if len(examples := texts.filter(only)):
                shown.setdefault(mark, f"{examples[0].as_py()!r}{where}")
        marked = pc.match_substring_regex(texts, "," if points_are_plain else "[.,]")
        doubts += [f"{text!r}{where}" for text in texts.filter(marked)[:1].to_pylist()]
    remedy = "Say which mark is the decimal one: --decimal . or --decimal , (in Python, forestql.File)."
    if len(shown) > 1:
        raise ForestQLError(f"The file has both {shown['.']} and {shown[',']}. {remedy}")
    if not shown and doubts:
        raise ForestQLError(f"{doubts[0]} could be a fraction or a number of thousands. {remedy}")
    return next(iter(shown), None)


def without_missing_words(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, MISSING_WORDS), None, texts)
