"""What a stored model expects of each of the user's columns."""

from dataclasses import dataclass
from functools import cached_property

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
    absent_is_missing: bool | None  # These three are the model's, as in fql.models.
    rounds_integer_arrays: bool
    arrow_precision: str | None

    @cached_property
    def label_keys(self) -> pa.Array:
        return to_label_keys(self.labels, self.value_type)


def to_label_keys(texts: pa.Array, value_type: str) -> pa.Array:
    """Labels in a form that is equal for equal values, however they are written."""
    return evaluate(f"fql_private.label_key(written, {literal(value_type)})", written=texts)[0].combine_chunks()
