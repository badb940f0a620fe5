"""Text from a file with no types, read as what the model says that each column is."""

from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from forestql.errors import ForestQLError
from forestql.rows.values import Column, spellings

# These spell a gap, unless the model knows them as labels.
GAP_WORDS = pa.array(["", "NA", "N/A", "n/a", "na", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "?", "\\N"])
OTHER_MARK = {".": ",", ",": "."}
SPACES = " \u00a0\u202f'"  # Between thousands, these are never a decimal mark.
WHOLE = r"^(0|-?[1-9]\d{0,17})$"


def _number(decimal: str, between_thousands: str) -> str:
    return rf"^[+-]?([1-9]\d{{0,2}}([{between_thousands}]\d{{3}})+|\d*)([{decimal}]\d*)?([eE][+-]?\d+)?$"


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers and labels."""

    decimal: str | None  # None if nothing shows it. A point is then read as usual, and a comma is refused.
    labels: str | None = None  # As in File.
    assumes_1252: bool = False  # Any bytes read as Windows-1252, so only known labels show that it was right.

    def numbers(self, name: str, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        numbers, unread = self.attempt(texts)
        if len(unread):
            is_marked = pc.match_substring_regex(unread[:1], r"^[+-]?[\d.,]*\d$")[0].as_py()
            remedy = " Say which mark is the decimal one with --decimal." * is_marked
            raise ForestQLError(f"Column {name!r} must hold numbers, but has {unread[0].as_py()!r}.{remedy}")
        return numbers

    def attempt(self, texts: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
        """Doubles, with true and yes as 1, and the texts that are neither a number nor a gap."""
        if self.decimal != ",":
            with suppress(pa.ArrowInvalid):
                return texts.cast(pa.float64()), texts[:0]
        distinct = pc.unique(texts)
        trimmed = without_gap_words(pc.utf8_trim_whitespace(distinct))
        plain = pc.replace_substring(trimmed, "\u2212", "-")
        decimal, between = self.decimal or ".", self._between_thousands
        fits = pc.match_substring_regex(plain, _number(decimal, between))
        rewritten = pc.replace_substring(pc.replace_substring_regex(plain, f"[{between}]", ""), decimal, ".")
        is_word = pc.match_substring_regex(plain, r"(?i)^([+-]?inf(inity)?|true|false|yes|no)$")
        numbers = spellings(pc.if_else(fits, rewritten, pc.if_else(is_word, plain, None)))["label_number"]
        unread = pa.chunked_array([trimmed]).filter(pc.and_(trimmed.is_valid(), numbers.is_null()))
        return numbers.take(pc.index_in(texts, distinct)), unread

    def feature(self, column: Column, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Numbers, or labels respelt as in training: 7 is 007 or 7.0, and spacing and Unicode form do not count."""
        if column.labels is None:
            return self.numbers(column.name, texts)
        distinct = pc.unique(texts)
        codes, others = pc.index_in(distinct, column.labels), without_gap_words(_tidied(distinct))
        if codes.null_count > distinct.null_count:
            by_number = pc.index_in(self.attempt(pa.chunked_array([others]))[0], column.label_numbers, skip_nulls=True)
            by_text = pc.index_in(_tidied(distinct), _tidied(column.labels))
            codes = pc.coalesce(codes, by_text, by_number.combine_chunks())
        if codes.null_count > distinct.null_count and column.text_labels and self.labels != "exact":
            near = pc.index_in(_letters(others), _letters(column.labels), skip_nulls=True)
            if (
                self.labels is None
                and (place := pc.index(pc.and_(codes.is_null(), near.is_valid()), True).as_py()) >= 0
            ):
                raise _near_miss(column.name, distinct[place], column.labels[near[place].as_py()])
            codes = pc.coalesce(codes, near)
        if self.assumes_1252 and len(odd := distinct.filter(pc.and_not(codes.is_null(), pc.string_is_ascii(distinct)))):
            raise ForestQLError(
                f"Column {column.name!r} has {odd[0].as_py()!r}, read as Windows-1252, which is no known label. Name "
                "the file's encoding with --encoding, such as cp1250, or cp1252 if this is a new label."
            )
        return pc.coalesce(column.labels.take(codes), others).take(pc.index_in(texts, distinct))

    def merged(self, name: str, texts: pa.ChunkedArray, most: int) -> pa.ChunkedArray:
        """Labels to train on, each spelt as it mostly is. Among over `most`, near misses are taken for chance."""
        spelt, counts = pc.value_counts(texts).flatten()
        spelt = spelt.take(pc.array_sort_indices(counts, order="descending"))
        same = pc.index_in(_tidied(spelt), _tidied(spelt))
        near = pc.coalesce(pc.index_in(_letters(spelt), _letters(spelt), skip_nulls=True), same)
        if (
            self.labels is None
            and len(spelt) <= most
            and (place := pc.index(pc.not_equal(same, near), True).as_py()) >= 0
        ):
            raise _near_miss(name, spelt[place], spelt[near[place].as_py()])
        return spelt.take(near if self.labels == "loose" else same).take(pc.index_in(texts, spelt))

    def typed(self, texts: pa.ChunkedArray, column: Column | None) -> pa.ChunkedArray:
        """A whole column. Whole numbers stay whole, as in a typed file."""
        if column is not None and column.labels is not None:
            return self.feature(column, texts)
        kind = self.type_of(texts, is_key=False)
        is_whole = kind == pa.int64() and not pc.any(pc.match_substring(texts, ".")).as_py()
        return self.cast(texts, kind) if column is None or is_whole else self.feature(column, texts)

    def type_of(self, texts: pa.ChunkedArray, *, is_key: bool) -> pa.DataType:
        """For a column that the model does not know: numbers, if that merges no two values and drops no zeros."""
        distinct = pa.chunked_array([pc.unique(pc.utf8_trim_whitespace(texts))])
        distinct = (distinct if is_key else without_gap_words(distinct)).drop_null()
        whole = self._as_whole(distinct)
        if pc.all(pc.match_substring_regex(whole, WHOLE)).as_py() and len(pc.unique(whole)) == len(distinct):
            return pa.int64()
        if is_key or not len(distinct) or pc.any(pc.match_substring_regex(distinct, r"^0\d|^\pL|^\d{16}")).as_py():
            return pa.string()
        numbers, unread = self.attempt(distinct)
        return pa.string() if len(unread) or len(pc.unique(numbers)) < len(distinct) else pa.float64()

    def cast(self, texts: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
        if kind == pa.int64():
            return self._as_whole(without_gap_words(pc.utf8_trim_whitespace(texts))).cast(kind)
        return self.attempt(texts)[0] if kind == pa.float64() else texts

    def _as_whole(self, texts: pa.ChunkedArray) -> pa.ChunkedArray:
        """Without marks between thousands, or the .0 that pandas writes when a column of whole numbers has a gap."""
        between = f"[{self._between_thousands}]"
        if pc.any(grouped := pc.match_substring_regex(texts, rf"^-?[1-9]\d{{0,2}}({between}\d{{3}})+$")).as_py():
            texts = pc.if_else(grouped, pc.replace_substring_regex(texts, between, ""), texts)
        return pc.replace_substring_regex(texts, r"\.0$", "")

    @property
    def _between_thousands(self) -> str:
        return SPACES + OTHER_MARK.get(self.decimal or "", "")


def decimal_mark(columns: dict[str, pa.Array], *, points_are_plain: bool) -> str | None:
    """The decimal mark, from values that can be read only one way: 1,5 can, and 1,500 cannot."""
    shown: dict[str, str] = {}
    doubts = []
    for name, texts in columns.items():
        texts = pc.unique(without_gap_words(pc.utf8_trim_whitespace(texts))).drop_null()
        point, comma = (pc.match_substring_regex(texts, _number(mark, SPACES + OTHER_MARK[mark])) for mark in ".,")
        if not pc.all(pc.or_(point, comma)).as_py():
            continue
        for mark, only in ((".", pc.and_not(point, comma)), (",", pc.and_not(comma, point))):
            if len(examples := texts.filter(only)):
                shown.setdefault(mark, f"{examples[0].as_py()!r} in {name!r}")
        marked = pc.match_substring_regex(texts, "," if points_are_plain else "[.,]")
        doubts += [f"{text!r} in {name!r}" for text in texts.filter(marked)[:1].to_pylist()]
    remedy = "Say which mark is the decimal one: --decimal . or --decimal , (in Python, forestql.File)."
    if len(shown) > 1:
        raise ForestQLError(f"The file has both {shown['.']} and {shown[',']}. {remedy}")
    if not shown and doubts:
        raise ForestQLError(f"{doubts[0]} could be a fraction or a number of thousands. {remedy}")
    return next(iter(shown), None)


def without_gap_words(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(texts, GAP_WORDS), None, texts)


def _tidied(texts: pa.Array | pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the differences that a reader cannot see."""
    visible = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFKC"), "[\u00ad\u200b\u200e\u200f\ufeff]", "")
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(visible, r"\s+", " "))


def _near_miss(name: str, found: pa.Scalar, known: pa.Scalar) -> ForestQLError:
    return ForestQLError(
        f"Column {name!r} has {found.as_py()!r}, which is nearly {known.as_py()!r}. Say whether such labels are the "
        "same, with --labels loose, or different, with --labels exact (in Python, forestql.File)."
    )


def _letters(texts: pa.Array) -> pa.Array:
    """What is left without case, spaces, quotes, hyphens or a full stop at the end; NULL if nothing."""
    letters = pc.replace_substring_regex(pc.utf8_lower(_tidied(texts)), r"""[\s'"\p{Pi}\p{Pf}]|\b\p{Pd}\b|\.$""", "")
    return pc.if_else(pc.equal(letters, ""), None, letters)
