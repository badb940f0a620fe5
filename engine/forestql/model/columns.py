"""What a stored model expects of each of the user's columns."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from forestql.duck.quoting import literal
from forestql.duck.scalar_macros import evaluate

# Labels of these types match by fql_private.label_key, and any other kind of value is refused.
KEYED_TYPES = {"timestamp", "timestamptz", "period", "duration", "interval"}


@dataclass(frozen=True)
class Column:
    """What the model expects of one feature."""

    name: str
    input_position: int
    allows_missing: bool
    allows_unseen: bool
    placeholder: tuple[float | None, float | None]
    labels: pa.Array | None  # None for a number.
    label_numbers: pa.Array | None
    text_labels: bool
    scaler: int | None
    allows_float32: bool
    allows_none: bool
    value_type: str
    time_unit: str | None
    allows_short_integers: bool
    allows_booleans: bool
    expression: str | None
    is_input: bool
    refused_numbers: tuple[tuple[float, float], ...]
    has_hidden_labels: bool
    absent_is_missing: bool | None  # These three are the model's, as in fql.models.
    rounds_integer_arrays: bool
    arrow_precision: str | None

    @cached_property
    def label_keys(self) -> pa.Array:
        return to_label_keys(self.labels, self.value_type)

    def as_input(self, number: str, text: str) -> str:
        """SQL for the value that derived features are computed from, given SQL for it as a number and as text."""
        if self.labels is None and self.value_type == "timestamp":
            return f"fql_private.number_time({number}, 'timestamp', {literal(str(self.time_unit))})"
        if self.value_type in {"timestamp", "timestamptz"}:
            return f"make_timestamp(fql_private.parse_time({text}))"
        if self.labels is None:
            return number
        return text if self.text_labels else f"fql_private.label_number({text})"


def raw_columns(columns: list[Column]) -> list[Column]:
    """Those that rows must have. The derived ones come after them."""
    return [column for column in columns if column.expression is None]


def number_ranges(text: str | None) -> tuple[tuple[float, float], ...]:
    """The ranges that fql.features has as text."""
    return tuple((low, high) for low, high in json.loads(text or "[]"))


def is_within(numbers: np.ndarray, ranges: Iterable[tuple[float, float]]) -> np.ndarray:
    """Which numbers are in any of the ranges, whose ends are included."""
    found = np.zeros(numbers.shape, bool)
    for low, high in ranges:
        found |= (low <= numbers) & (numbers <= high)
    return found


def to_label_keys(texts: pa.Array, value_type: str) -> pa.Array:
    """Labels in a form that is equal for equal values, however they are written."""
    return evaluate(f"fql_private.label_key(written, {literal(value_type)})", written=texts)[0].combine_chunks()
