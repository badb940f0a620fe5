"""A column of any type as the doubles that kernels take. encode.template.sql is the same in SQL."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.quoting import literal
from forestql.duck.scalar_macros import evaluate, spellings
from forestql.errors import ForestQLError
from forestql.model.columns import KEYED_TYPES, Column, is_within, to_label_keys


class Values(NamedTuple):
    numbers: np.ndarray  # NaN if missing. For a category, the label's code, or the count of labels if unseen.
    texts: pa.DictionaryArray | None  # For a category, each row's label.

    def take(self, rows: np.ndarray) -> "Values":
        return Values(self.numbers[rows], None if self.texts is None else self.texts.take(rows))


def read_values(column: Column, array: pa.ChunkedArray) -> Values:
    if pa.types.is_nested(array.type):
        raise ForestQLError(f"Column {column.name!r} holds {array.type}. A feature needs one plain value per row.")
    if column.labels is not None:
        values = _read_labels(column, column.labels, array)
    else:
        values = Values(as_numbers(column.name, array, column.time_unit), None)
    if not column.allows_missing and np.isnan(values.numbers).any():
        raise ForestQLError(
            f"Column {column.name!r} has a missing value, which this model does not accept. Fill it in."
        )
    if column.refused_numbers:
        _require_accepted(column, values.numbers)
    return values


def _require_accepted(column: Column, numbers: np.ndarray) -> None:
    """Refuse a number that the model has no prediction for. A placeholder is a missing value, and not a number."""
    low, high = column.placeholder
    refused = numbers[is_within(numbers, column.refused_numbers)]
    if low is not None and high is not None:
        refused = refused[~is_within(refused, [(low, high)])]
    if len(refused):
        raise ForestQLError(f"Column {column.name!r} has '{refused[0]}', a number that this model does not accept.")


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def is_time(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) or pa.types.is_date(kind)


def without_nan(array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Replace NaN with NULL, since SQL would take it for a number."""
    return pc.if_else(pc.is_nan(array), None, array) if pa.types.is_floating(array.type) else array


def label_numbers(texts: pa.Array, owner: np.ndarray) -> np.ndarray:
    """What each label reads as; NaN if nothing, or nothing exact, or the same as another of its owner's."""
    numbers = spellings(texts)["label_number"].to_numpy() if len(texts) else np.empty(0)
    _, group, counts = np.unique(np.column_stack([owner, numbers]), axis=0, return_inverse=True, return_counts=True)
    return np.where((counts[group.ravel()] == 1) & (np.abs(numbers) < 2**53), numbers, np.nan)


def as_numbers(name: str, array: pa.ChunkedArray, time_unit: str | None = None) -> np.ndarray:
    """Doubles, with NaN for a missing value. Given a time_unit, dates and timestamps are counted in it."""
    kind = array.type
    if kind == pa.float64():
        return array.to_numpy()
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return array.cast(pa.float64(), safe=False).to_numpy()
    if time_unit is None:
        number = "try_cast(raw_value as double)"
    else:
        microseconds = "epoch_us(raw_value)" if is_time(kind) else "fql_private.parse_time(raw_value::varchar)"
        number = (
            f"coalesce(try_cast(raw_value as double), fql_private.time_count({microseconds}, {literal(time_unit)}))"
        )
    cast = evaluate(
        f"{number} as number, case when number is null then raw_value::varchar end as unread", raw_value=array
    )
    if len(unread := cast["unread"].drop_null()):
        if time_unit is None and is_time(kind):
            raise ForestQLError(
                f"Column {name!r} must hold numbers, but has {unread[0].as_py()!r}. If the model was fitted on dates, "
                "add it again with rows=, so that forestql can tell how it counts them."
            )
        raise _wrong_kind(name, "numbers" if time_unit is None else "dates written like 2024-01-31", unread)
    return cast["number"].to_numpy()


def date_texts(column: Column, numbers: np.ndarray) -> pa.DictionaryArray | None:
    """The dates that a feature's numbers stand for. None unless it is a number that counts time."""
    if column.value_type != "timestamp" or column.time_unit is None:
        return None
    encoded = pa.array(numbers, from_pandas=True).dictionary_encode()
    texts = evaluate(f"fql_private.number_text(n, 'timestamp', {literal(column.time_unit)})", n=encoded.dictionary)
    return pa.DictionaryArray.from_arrays(encoded.indices, texts[0].combine_chunks())


def _wrong_kind(name: str, wanted: str, found: pa.Array | pa.ChunkedArray) -> ForestQLError:
    return ForestQLError(f"Column {name!r} must hold {wanted}, but has {found[0].as_py()!r}.")


def _read_labels(column: Column, labels: pa.Array, array: pa.ChunkedArray) -> Values:
    """A column's values as label codes. Each distinct value is matched once."""
    # A column of nothing but missing values has no type of its own.
    encoded = pc.dictionary_encode(array.cast(pa.string()) if array.type == pa.null() else array).combine_chunks()
    texts, codes = _match(column, labels, encoded.dictionary)
    # One more entry, for NULL.
    known = np.append(np.where(texts.is_valid(), pc.fill_null(codes, len(labels)), np.nan), np.nan)
    entry = pc.fill_null(encoded.indices.cast(pa.int32()), len(texts)).to_numpy()
    numbers = known[entry]
    if not column.allows_unseen and len(unseen := np.flatnonzero(numbers == len(labels))):
        raise ForestQLError(
            f"Column {column.name!r} has {texts[entry[unseen[0]]].as_py()!r}, a label that this model has not "
            "seen and does not accept."
        )
    shown = pc.fill_null(pc.coalesce(labels.take(codes), texts), "")
    return Values(numbers, pa.DictionaryArray.from_arrays(entry, shown, mask=np.isnan(numbers), safe=False))


def _match(column: Column, labels: pa.Array, distinct: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Each value's text (NULL if it is missing) and its label's code (NULL if it has none)."""
    if is_text(distinct.type) and column.text_labels:
        texts, numbers = distinct.cast(pa.string()), None  # Text matches text as it stands.
    else:
        cast = spellings(distinct)
        is_missing = pc.fill_null(pc.is_nan(cast["number"]), False)
        texts = pc.if_else(is_missing, None, cast["text"]).combine_chunks().cast(pa.string())
        numbers = pc.add(cast["label_number"], 0.0).combine_chunks()  # Adding 0.0 turns -0.0 into 0.0.

    if column.value_type in KEYED_TYPES:
        keys = to_label_keys(texts, column.value_type)
        if len(others := texts.filter(keys.is_null()).drop_null()):
            wanted = evaluate("fql_private.value_description(kind)", kind=pa.array([column.value_type]))
            raise _wrong_kind(column.name, wanted[0][0].as_py(), others)
        return texts, pc.index_in(keys, column.label_keys)

    codes = pc.index_in(texts, labels)
    if numbers is None:
        return texts, codes
    codes = pc.coalesce(codes, pc.index_in(numbers, column.label_numbers, skip_nulls=True))
    # Words or fractions would otherwise pass quietly as unseen labels.
    if not column.text_labels:
        is_word = pc.and_(codes.is_null(), numbers.is_null())
        if len(words := texts.filter(is_word).drop_null()):
            raise _wrong_kind(column.name, "numbers", words)
    if column.value_type == "code":
        is_fraction = pc.and_(codes.is_null(), pc.not_equal(numbers, pc.trunc(numbers)))
        if len(fractions := texts.filter(is_fraction).drop_null()):
            raise _wrong_kind(column.name, "category codes, which are whole numbers", fractions)
    return texts, codes
