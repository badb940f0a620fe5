"""Following each of the user's columns through fitted steps, to the columns that the trees split on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, impute, pipeline, preprocessing
from sklearn.feature_selection import SelectorMixin
from sklearn.utils._set_output import _get_output_config

from forestql.errors import ForestQLError
from forestql.importers.pipelines.scalers import ScaledColumn, preimage
from forestql.importers.sklearn_trees import encoder_dtype, encoder_labels
from forestql.model.ensemble import Feature

REMEDY = (
    "Add the final estimator alone, pipeline[-1], and explain pipeline[:-1].transform(rows). If that is a sparse "
    "matrix, keep it sparse."
)


@dataclass(frozen=True)
class Derived:
    """A column between steps. It depends on one of the user's columns only."""

    source: int
    scalers: tuple[ScaledColumn, ...] = ()
    keeps_numbers: bool = True  # Off once an encoder or a missing indicator has replaced the value.
    is_sparse: bool = False
    is_double: bool = False  # Whether it is float64 even if the user's numbers are float32.
    typed_by: frozenset[int] = frozenset()  # The user's columns whose types decide its type.


@dataclass
class InputColumn:
    """What the steps reveal about one of the user's columns."""

    is_read: bool = False
    labels: dict[Any, None] | None = None  # In order.
    placeholders: set[tuple[float, float]] = field(default_factory=set)
    markers: list[Any] = field(default_factory=list)  # What imputers take for a missing value, besides NaN.
    missing_kinds: set[str] = field(default_factory=set)  # Which of None and NaN an encoder met in training.
    has_wide_labels: bool = False  # Whether an encoder got it in a type that does not fit in float32.
    dtype: Any = None  # As in Feature.
    value_type: str | None = None  # As in Feature.
    typical: float = 1.0  # A number that every step accepts.
    scaler: int | None = None  # The number of the first scaler whose precision depends on its type.


Columns = list[Derived]


class Tracer:
    def __init__(self, n_inputs: int) -> None:
        self.sources = [InputColumn() for _ in range(n_inputs)]
        self._n_scalers = 0

    def through(self, step: Any, columns: Columns) -> Columns:
        if step is None or isinstance(step, str):
            return [] if step == "drop" else columns
        # By exact class, since a subclass may transform in any way.
        rule = Tracer.select if isinstance(step, SelectorMixin) else RULES.get(type(step))
        if rule is None or getattr(step, "func", None) or getattr(step, "transformer_weights", None):
            raise ForestQLError(
                f"The Pipeline's {type(step).__name__} step cannot be folded into the splits: it mixes columns, or "
                f"changes them in a way that forestql does not know. {REMEDY}"
            )
        return rule(self, step, columns)

    def label(self, column: Derived, labels: Sequence[Any], dtype: Any) -> None:
        """Note that a column is read as a category. Only the first reader sees the user's own labels."""
        source = self.sources[column.source]
        source.is_read = True
        if not column.keeps_numbers:
            return
        if column.scalers:
            raise ForestQLError(f"This Pipeline reads a column as labels after scaling it. {REMEDY}")
        source.missing_kinds |= {"None" if label is None else "NaN" for label in labels if pd.isna(label)}
        source.labels = (source.labels or {}) | dict.fromkeys(label for label in labels if not pd.isna(label))
        source.dtype = source.dtype if dtype is None else dtype

    def finish(self, column: Derived, feature: Feature) -> None:
        """Note how the final estimator reads a column."""
        source = self.sources[column.source]
        source.is_read = True
        if feature.labels is not None:
            self.label(column, [*feature.labels, None] if feature.missing_is_none else feature.labels, feature.dtype)
            if column.keeps_numbers:
                source.value_type = feature.value_type

    def set_aside(self, column: Derived, low: float, high: float) -> None:
        """Note that these values of a column are read as a missing value."""
        if column.keeps_numbers and (numbers := preimage(column.scalers, low, high)):
            self.sources[column.source].placeholders.add(numbers)

    def chain(self, step: pipeline.Pipeline, columns: Columns) -> Columns:
        for _, member in step.steps:
            columns = self.through(member, columns)
        return columns

    def unite(self, step: pipeline.FeatureUnion, columns: Columns) -> Columns:
        result = [column for _, member in step.transformer_list for column in self.through(member, columns)]
        return [replace(column, is_sparse=any(each.is_sparse for each in result)) for column in _stacked(step, result)]

    def transform_columns(self, step: compose.ColumnTransformer, columns: Columns) -> Columns:
        result = []
        for name, member, _ in step.transformers_:
            if indices := step._transformer_to_input_indices[name]:
                result += self.through(member, [columns[index] for index in indices])
        return [replace(column, is_sparse=step.sparse_output_) for column in _stacked(step, result)]

    def select(self, step: Any, columns: Columns) -> Columns:
        for column in columns:
            self.sources[column.source].is_read = True
        columns = _stacked(step, columns)
        return [columns[index] for index in step.get_support(indices=True)]

    def scale(self, step: Any, columns: Columns) -> Columns:
        result = []
        self._n_scalers += 1
        columns = _in_one_array(columns)
        for position in columns[0].typed_by:
            self.sources[position].scaler = self.sources[position].scaler or self._n_scalers
        for index, column in enumerate(columns):
            source = self.sources[column.source]
            scaler = ScaledColumn(step, index, column.is_sparse, column.is_double)
            source.is_read = True
            if scaler.needs_positive and column.keeps_numbers:
                positive = preimage(column.scalers, 1e-3, 1e3)
                source.typical = positive[0] if positive else 1.0
            result.append(replace(column, scalers=(*column.scalers, scaler)))
        return result

    def fill(self, step: impute.SimpleImputer, columns: Columns) -> Columns:
        self._note_marker(step, columns)
        columns = _in_one_array(columns, is_double=step._fit_dtype.kind == "O")
        empty = pd.isna(step.statistics_) & (not step.keep_empty_features)
        kept = [column for column, is_empty in zip(columns, empty, strict=True) if not is_empty]
        return _in_one_array(kept + self.indicate(step.indicator_, columns)) if step.add_indicator else kept

    def indicate(self, step: impute.MissingIndicator, columns: Columns) -> Columns:
        self._note_marker(step, columns)
        return [Derived(columns[index].source, keeps_numbers=False) for index in step.features_]

    def encode(self, step: Any, columns: Columns) -> Columns:
        for column, labels in zip(columns, step.categories_, strict=True):
            self.label(column, encoder_labels(labels), encoder_dtype(labels))
            if column.keeps_numbers and not np.can_cast(labels.dtype, np.float32):
                self.sources[column.source].has_wide_labels = True
        if isinstance(step, preprocessing.OneHotEncoder):
            widths = step._n_features_outs
        else:
            widths = [len(step.classes_) if getattr(step, "target_type_", "") == "multiclass" else 1] * len(columns)
        is_double = np.result_type(getattr(step, "dtype", float), np.float32) != np.float32
        return [
            Derived(column.source, keeps_numbers=False, is_double=is_double)
            for column, width in zip(columns, widths, strict=True)
            for _ in range(width)
        ]

    def _note_marker(self, step: Any, columns: Columns) -> None:
        marker = step.missing_values
        for column in columns:
            if marker is None:
                self.sources[column.source].missing_kinds.add("None")
            elif not pd.isna(marker) and column.keeps_numbers:
                self.sources[column.source].markers.append(marker)
                if not isinstance(marker, str):
                    self.set_aside(column, marker, marker)


def trace(steps: Sequence[Any], n_inputs: int) -> tuple[Tracer, Columns]:
    """Follow every input through the steps, to the estimator's columns.

    A first pass finds the labels that widen any array they share with numbers, which the second needs to know.
    """
    sources = [InputColumn() for _ in range(n_inputs)]
    for _ in range(2):
        tracer = Tracer(n_inputs)
        columns = [
            Derived(position, is_double=source.has_wide_labels, typed_by=frozenset([position]))
            for position, source in enumerate(sources)
        ]
        for step in steps:
            columns = tracer.through(step, columns)
        sources = tracer.sources
    return tracer, columns


def _in_one_array(columns: Columns, *, is_double: bool = False) -> Columns:
    """Columns as they are in one array, whose single type they all decide together."""
    is_double = is_double or any(column.is_double for column in columns)
    typed_by = frozenset().union(*{column.typed_by for column in columns})
    return [replace(column, is_double=is_double, typed_by=typed_by) for column in columns]


def _stacked(step: Any, columns: Columns) -> Columns:
    """Columns that a step puts side by side. They keep their own types only in a DataFrame."""
    return _in_one_array(columns) if _get_output_config("transform", step)["dense"] == "default" else columns


RULES: dict[type, Callable[[Tracer, Any, Columns], Columns]] = {
    pipeline.Pipeline: Tracer.chain,
    pipeline.FeatureUnion: Tracer.unite,
    compose.ColumnTransformer: Tracer.transform_columns,
    preprocessing.FunctionTransformer: lambda _tracer, _step, columns: columns,  # How passthrough is fitted.
    impute.SimpleImputer: Tracer.fill,
    impute.MissingIndicator: Tracer.indicate,
    preprocessing.StandardScaler: Tracer.scale,
    preprocessing.MinMaxScaler: Tracer.scale,
    preprocessing.MaxAbsScaler: Tracer.scale,
    preprocessing.RobustScaler: Tracer.scale,
    preprocessing.PowerTransformer: Tracer.scale,
    preprocessing.QuantileTransformer: Tracer.scale,
    preprocessing.OneHotEncoder: Tracer.encode,
    preprocessing.OrdinalEncoder: Tracer.encode,
    preprocessing.TargetEncoder: Tracer.encode,
}
