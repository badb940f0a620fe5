"""Columns as `fit` reads them, with no model to say what they hold."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from forestql.duck.scalar_macros import spellings
from forestql.errors import ForestQLError, listed
from forestql.rows.files.date_formats import look_like_dates
from forestql.rows.files.text_values import Notation, without_missing_words
from forestql.rows.values import as_numbers, is_time

TIME_UNIT = "s"
AMOUNT = r"^[^\pL\d]{0,3}\d[\d.,\pZ]*([eE][+-]?\d+)?[^\pL\d]{0,3}$"  # Such as 12, $1,200, (5) or 40%.
MIN_AMOUNTS = 11  # Fewer may be labels, such as 1, 2, 3 and 4+.


class TrainingColumn(NamedTuple):
    values: pd.Series  # Doubles or text, with NaN for a missing value in either.
    is_time: bool = False  # Whether the doubles count TIME_UNIT since 1970.


def read_feature(name: str, column: pa.ChunkedArray, notation: Notation | None) -> TrainingColumn:
    if is_time(column.type):
        return TrainingColumn(pd.Series(as_numbers(name, column, TIME_UNIT)), is_time=True)
    values = read_plain(name, column, notation)
    if values.dtype != object or not _holds_dates(texts := texts_of(values)):
        return TrainingColumn(values)
    try:
        seconds = as_numbers(name, notation.times(name, texts) if notation else texts, TIME_UNIT)
    except ForestQLError as error:
        raise ForestQLError(f"{error} Correct the column, or leave it out with --drop.") from error
    return TrainingColumn(pd.Series(seconds), is_time=True)


def read_plain(name: str, column: pa.ChunkedArray, notation: Notation | None) -> pd.Series:
    """Doubles for a column of numbers, and otherwise its text."""
    kind = column.type
    if pa.types.is_nested(kind):
        raise ForestQLError(f"Column {name!r} holds {kind}, not one plain value per row. Leave it out with --drop.")
    if notation and _holds_numbers(name, column, notation):
        return pd.Series(notation.numbers(name, column).to_numpy())
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind) or kind == pa.bool_():
        return pd.Series(as_numbers(name, column))
    return series_of(spellings(column)["text"])


def series_of(texts: pa.ChunkedArray) -> pd.Series:
    labels = pd.Series(texts.to_numpy(), dtype=object)
    return labels.where(labels.notna(), np.nan)


def texts_of(labels: pd.Series) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(labels, pa.string(), from_pandas=True)])


def _distinct(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array([pc.unique(without_missing_words(pc.utf8_trim_whitespace(texts))).drop_null()])


def _holds_dates(texts: pa.ChunkedArray) -> bool:
    """Whether nearly all the texts are dates. A stray word does not make them labels, and is refused later."""
    return (pc.mean(look_like_dates(_distinct(texts))).as_py() or 0) > 0.9


def _holds_numbers(name: str, texts: pa.ChunkedArray, notation: Notation) -> bool:
    """Whether the texts are numbers. 007, yes and no are labels. Numbers with a stray word or a unit are refused."""
    distinct = _distinct(texts)
    _, words = notation.attempt(distinct)
    amounts = pc.sum(pc.match_substring_regex(distinct, AMOUNT)).as_py() or 0
    if len(words) and amounts >= MIN_AMOUNTS and amounts > 0.9 * len(distinct) and not _holds_dates(distinct):
        raise ForestQLError(
            f"Column {name!r} holds numbers, but also {listed(words.to_pylist(), 3)}. Write plain numbers there, or "
            "leave it out with --drop."
        )
    return not len(words) and not pc.any(pc.match_substring_regex(distinct, r"(?i)^(0\d|true|false|yes|no)")).as_py()
