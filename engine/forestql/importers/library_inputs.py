"""Values turned back into what a library's own `predict` takes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from forestql.model.ensemble import Feature

FLOAT32_OVERFLOW = 2.0**128 - 2.0**103  # The first double that rounds to infinity in a library that takes float32.


@dataclass(frozen=True)
class PartialFeature(Feature):
    """A number for some values of which the library may have no prediction, such as 0 in 1 / x."""

    undefined: tuple[tuple[float, float], ...] = ()  # Ranges, with both ends included.
    refused: tuple[tuple[float, float], ...] = ()  # Those for which it has none, or one that the trees do not give.


def input_frame(features: list[Feature], n_inputs: int, values: np.ndarray, *, floats: bool = False) -> pd.DataFrame:
    """One column per input, from values that are features by rows. Inputs that the model drops hold 1.

    With `floats`, numbers are float32, and so are labels that it can hold.
    """
    precision = np.float32 if floats else np.float64
    columns: dict[int, Any] = dict.fromkeys(range(n_inputs), np.ones(values.shape[1], precision))
    for feature, own in zip(features, values, strict=True):
        if feature.expression:
            continue
        labels = feature.labels
        columns[feature.input_position] = own.astype(precision) if labels is None else _labelled(labels, own, precision)
    return pd.DataFrame(columns)


def as_fitted(frame: pd.DataFrame, features: list[Feature], names: Sequence[Any] | None) -> pd.DataFrame | np.ndarray:
    """The frame with the model's own column types and names, or as an array if it has no names."""
    frame = frame.set_axis(range(frame.shape[1]), axis=1)
    for feature in features:
        if feature.dtype is not None and not feature.expression:
            frame[feature.input_position] = _typed(frame[feature.input_position], feature)
    return frame.to_numpy() if names is None else frame.set_axis(list(names), axis=1)


def labels_as_fitted(feature: Feature) -> pd.Index:
    """A feature's labels, in the type that the library takes."""
    labels = feature.labels or ()
    column = _labelled(labels, np.arange(len(labels)), np.float64)
    column = column if feature.dtype is None else _typed(column, feature)
    return pd.Index(column, dtype=column.dtype)


def placeholder_values(feature: Feature) -> list[float]:
    """Numbers that a feature reads as missing. The end of a function's domain is avoided: rounding could cross it."""
    return values_within(*feature.placeholder) if feature.placeholder else []


def values_within(low: float, high: float) -> list[float]:
    """The ends of a range or, if it has only one, a number well inside it."""
    if np.isinf(low):
        return [high - abs(high) - 1]
    return [low + abs(low) + 1] if np.isinf(high) else [low, high]


def can_be_unseen(labels: tuple[Any, ...]) -> bool:
    """Whether a value could be none of these labels. With True and False, none could."""
    return not (len(labels) == 2 and all(isinstance(label, bool) for label in labels))


def _typed(column: pd.Series, feature: Feature) -> pd.Series:
    if feature.missing_is_none:
        return column.astype(object).where(column.notna(), None)
    if isinstance(feature.dtype, pd.CategoricalDtype) and not set(column.dropna()) <= set(feature.dtype.categories):
        return column.astype("category")  # The training dtype would turn the unseen labels into missing values.
    return column.astype(feature.dtype)


def _labelled(labels: tuple[Any, ...], codes: np.ndarray, precision: type) -> pd.Series:
    choices = [*labels, _unseen(labels)] if can_be_unseen(labels) else list(labels)
    indices = np.where(codes < len(choices), codes, -1).astype(int)
    if all(isinstance(label, pd.Interval) for label in choices):
        return pd.Series(pd.Categorical.from_codes(indices, pd.Index(choices)))
    if all(isinstance(label, pd.Timestamp | pd.Timedelta | pd.Period) for label in choices):
        return pd.Series(pd.Index([*choices, pd.NaT])[indices])
    if all(isinstance(label, Real) and not isinstance(label, bool) and abs(float(label)) < 2**53 for label in choices):
        numbers = np.array([*choices, np.nan], float)
        fits = np.array_equal(numbers.astype(precision), numbers, equal_nan=True)
        return pd.Series(numbers[indices], dtype=precision if fits else float)
    return pd.Series(np.fromiter([*choices, np.nan], object)[indices], dtype=object)


def _unseen(labels: tuple[Any, ...]) -> Any:
    """A value that is none of the labels, and of their type if that is one that tables have."""
    known = set(labels)
    for label in reversed(labels):
        with suppress(OverflowError, ValueError):  # At the end of the type's range, such as 9999-12-31.
            if (other := _neighbour(label)) not in known:
                return other
    return "?" + max(map(str, labels), key=len, default="")


def _neighbour(label: Any) -> Any:
    match label:
        case bool():
            return not label
        case Real() | Decimal() | pd.Period():
            return label + 1
        case date() | timedelta():
            return label + timedelta(days=1)
        case time():
            return label.replace(second=(label.second + 1) % 60)
        case pd.Interval():
            return pd.Interval(label.right, label.right, label.closed)
        case UUID():
            return UUID(int=label.int + 1)
        case bytes():
            return b"?" + label
    return label
