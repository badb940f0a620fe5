"""What is known of the user's columns, and of the columns between a Pipeline's steps."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from forestql.importers.library_inputs import PartialFeature
from forestql.importers.pipelines.scalers import ScaledColumn
from forestql.importers.sklearn_trees import two_missing_values
from forestql.model.ensemble import Feature


@dataclass(frozen=True)
class Step:
    """A fitted step, where it stands in its Pipeline."""

    fitted: Any
    feed: Callable[[pd.DataFrame], Any]  # From a frame of the user's columns, by position, to the step's input.
    name: str | None = None

    def output(self, frame: pd.DataFrame) -> Any:
        rows = self.feed(frame)
        return rows if self.fitted is None or isinstance(self.fitted, str) else self.fitted.transform(rows)

    def __str__(self) -> str:
        kind = type(self.fitted)
        package = "your own code" if kind.__module__ == "__main__" else kind.__module__.partition(".")[0]
        name = f" {self.name!r}" if self.name else ""
        return f"{kind.__name__} step{name} (from {package})"


@dataclass(frozen=True)
class Traced:
    """A column between steps. It depends on one of the user's columns only."""

    source: int
    scalers: tuple[ScaledColumn, ...] = ()
    keeps_numbers: bool = True  # Off once any step but a scaler has replaced the value.
    is_sparse: bool = False
    is_double: bool = False  # Whether it is float64 even if the user's numbers are float32.
    typed_by: frozenset[int] = frozenset()  # The user's columns whose types decide its type.
    changed_by: Step | None = None  # The last probed step that changed its values.
    is_constant: bool = False  # Whether no trial changed it, so that its source is not known.


@dataclass
class InputColumn:
    """What the steps reveal about one of the user's columns."""

    name: str
    is_read: bool = False
    labels: dict[Any, None] | None = None  # In order.
    placeholders: set[tuple[float, float]] = field(default_factory=set)
    markers: list[Any] = field(default_factory=list)  # What imputers take for a missing value, besides NaN.
    missing_kinds: set[str] = field(default_factory=set)  # Which of None and NaN an encoder met in training.
    has_wide_labels: bool = False  # Whether an encoder got it in a type that does not fit in float32.
    dtype: Any = None  # As in Feature.
    value_type: str | None = None  # As in Feature.
    allows_unseen: bool = True  # Off if labels that are not known go different ways.
    typical: float = 1.0  # A number that every step accepts.
    undefined: tuple[tuple[float, float], ...] = ()  # These two are as in PartialFeature.
    refused: tuple[tuple[float, float], ...] = ()
    scaler: int | None = None  # The number of the first step whose precision depends on its type.
    changed_by: Step | None = None  # The first probed step that changed its values.
    later_values: list[list[Any]] = field(default_factory=list)  # The labels and markers of the steps after that.

    def feature(self, position: int) -> Feature:
        if len(self.missing_kinds) > 1:
            raise two_missing_values(self.name)
        labels = None if self.labels is None else tuple(self.labels | dict.fromkeys(self.markers))
        missing_is_none = self.missing_kinds == {"None"}
        feature = Feature(
            self.name,
            position,
            labels,
            allows_unseen=self.allows_unseen,
            typical=self.typical,
            scaler=self.scaler if labels is None else None,
            value_type=self.value_type,
            dtype=object if missing_is_none else self.dtype,
            missing_is_none=missing_is_none,
        )
        if not (self.undefined or self.refused):
            return feature
        return PartialFeature(**vars(feature), undefined=self.undefined, refused=self.refused)


def in_one_array(columns: list[Traced], *, is_double: bool = False) -> list[Traced]:
    """Columns as they are in one array, whose single type they all decide together."""
    is_double = is_double or any(column.is_double for column in columns)
    typed_by = frozenset().union(*{column.typed_by for column in columns})
    return [replace(column, is_double=is_double, typed_by=typed_by) for column in columns]
